//===- Lowered.h - What the passes after the lowering take ----------------===//

#ifndef KERNEL_DIALECT_LOWERED_H
#define KERNEL_DIALECT_LOWERED_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kernel {

/// Refuses, in the name of `pass`, a module with a kernel that is not lowered.
LogicalResult expectLowered(ModuleOp module, StringRef pass);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_LOWERED_H
