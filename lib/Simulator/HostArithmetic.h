//===- HostArithmetic.h - Making a CPU compute as a GPU does --------------===//

#ifndef KERNEL_SIMULATOR_HOSTARITHMETIC_H
#define KERNEL_SIMULATOR_HOSTARITHMETIC_H

#include "CallBuilder.h"

namespace kernelopt::sim {

/// Rewrites a call, or arithmetic whose meaning on the host is not PTX's, at
/// the builder's insertion point. Nothing for any other op, and failure for a
/// form that has no model.
std::optional<mlir::LogicalResult> convertArithmetic(mlir::Operation *op,
                                                     CallBuilder &host);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_HOSTARITHMETIC_H
