//===- Exchanges.h - Tiles that only pass through scratch -----------------===//

#ifndef KERNEL_ANALYSIS_EXCHANGES_H
#define KERNEL_ANALYSIS_EXCHANGES_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// The value that `load` gives back element for element, if it reads the whole
/// of a scratch buffer that one earlier store fills and nothing else writes.
/// That is how a tile changes its layout between warps. Null otherwise.
Value getExchangedValue(LoadOp load);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_EXCHANGES_H
