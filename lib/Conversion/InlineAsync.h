//===- InlineAsync.h - Asynchronous copies and mbarriers as inline PTX ----===//

#ifndef KERNEL_CONVERSION_INLINEASYNC_H
#define KERNEL_CONVERSION_INLINEASYNC_H

#include "mlir/IR/Operation.h"

namespace mlir::kernel {

/// Writes the PTX of an op of kernel/Dialect/PTXSchedCopies.td before it. It
/// ignores any other op.
void inlineAsync(Operation *op);

} // namespace mlir::kernel

#endif // KERNEL_CONVERSION_INLINEASYNC_H
