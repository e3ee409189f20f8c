//===- BulkStores.h - Whether two bulk stores can meet --------------------===//

#ifndef KERNEL_ANALYSIS_BULKSTORES_H
#define KERNEL_ANALYSIS_BULKSTORES_H

#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Dialect/SchedOps.h"

namespace mlir::kernel {

/// Whether two bulk stores may write one byte, and must keep their order, which
/// the hardware does not. `wentRound` says that some loop has gone round in
/// between.
bool mayMeet(TmaStoreOp earlier, TmaStoreOp later, bool wentRound,
             SymbolicValues &values);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_BULKSTORES_H
