//===- KeepLoadsTogether.h - Issuing masked loads before their uses -------===//

#ifndef KERNEL_LIB_CONVERSION_KEEPLOADSTOGETHER_H
#define KERNEL_LIB_CONVERSION_KEEPLOADSTOGETHER_H

#include "mlir/IR/Block.h"

namespace mlir::kernel {

/// Stops ptxas from sinking the `ptx.load`s of `block`, where it would.
void keepLoadsTogether(Block &block);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CONVERSION_KEEPLOADSTOGETHER_H
