//===- Attributes.h - The attributes that input carries -------------------===//

#ifndef KERNEL_LIB_INPUT_ATTRIBUTES_H
#define KERNEL_LIB_INPUT_ATTRIBUTES_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kernel {

/// Warns of each attribute that looks like ours, but is unknown, misplaced or
/// ill-typed. Such an attribute has no effect.
void warnOfAttributes(ModuleOp module);

/// Takes what the input says of its kernels' stages only as far as the verifier
/// can confirm it, and reads the markers of release 0.1.
LogicalResult readStages(ModuleOp module);

} // namespace mlir::kernel

#endif // KERNEL_LIB_INPUT_ATTRIBUTES_H
