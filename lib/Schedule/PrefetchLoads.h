//===- PrefetchLoads.h - Small loads one iteration early ------------------===//

#ifndef KERNEL_LIB_SCHEDULE_PREFETCHLOADS_H
#define KERNEL_LIB_SCHEDULE_PREFETCHLOADS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// Has each iteration of `loops` start by loading, into registers, the scalars
/// and small tiles that the next one reads, where that is likely to pay. Those
/// in `early` are left alone.
void prefetchLoads(ArrayRef<scf::ForOp> loops,
                   const DenseSet<Operation *> &early);

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_PREFETCHLOADS_H
