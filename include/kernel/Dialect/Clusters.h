//===- Clusters.h - Which memory a cluster's blocks share -----------------===//

#ifndef KERNEL_DIALECT_CLUSTERS_H
#define KERNEL_DIALECT_CLUSTERS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// The rank of the block whose memory `buffer` is a view of; null for the
/// block's own.
Value getPeer(Value buffer);

/// Whether some view of `root` is of a peer's copy.
bool isSharedWithPeers(Value root);

/// The accesses to such buffers that `op` is or holds, in the order of the
/// text.
SmallVector<AccessOp> getClusterAccesses(Operation *op);

inline bool isClusterBarrier(Operation *op) {
  auto barrier = dyn_cast<BarrierOp>(op);
  return barrier && barrier.getCluster();
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_CLUSTERS_H
