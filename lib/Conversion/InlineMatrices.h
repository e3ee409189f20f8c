//===- InlineMatrices.h - The tensor cores' instructions as inline PTX ----===//

#ifndef KERNEL_LIB_CONVERSION_INLINEMATRICES_H
#define KERNEL_LIB_CONVERSION_INLINEMATRICES_H

#include "mlir/IR/Operation.h"

namespace mlir::kernel {

/// Replaces and erases `op` if it is one of those in PTXMatrices.td.
bool inlineMatrixInstruction(Operation *op);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CONVERSION_INLINEMATRICES_H
