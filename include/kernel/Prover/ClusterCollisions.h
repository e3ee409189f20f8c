//===- ClusterCollisions.h - Whether two blocks touch one byte ------------===//

#ifndef KERNEL_PROVER_CLUSTERCOLLISIONS_H
#define KERNEL_PROVER_CLUSTERCOLLISIONS_H

#include "kernel/Dialect/Limits.h"
#include "kernel/Prover/Prover.h"

namespace mlir::kernel {

/// Answers for the accesses to buffers that a cluster shares. What cannot be
/// decided counts as a collision.
class ClusterCollisions {
public:
  ClusterCollisions(FuncOp kernel, Prover &prover, Effort effort);

  /// Whether the order can matter in which one block runs `a` and another `b`.
  bool conflict(AccessOp a, AccessOp b);

private:
  struct Footprint {
    Interval bytes;
    /// For each block's memory, a bit for each block that may touch it.
    std::array<unsigned, limits::clusterBlocks> visitors = {};
  };

  Footprint getFootprint(AccessOp access);

  Prover &prover;
  Effort effort;
  int64_t clusterSize;
  /// Null if the kernel never asks which block it is.
  Term rank;
  DenseMap<Operation *, Footprint> footprints;
};

} // namespace mlir::kernel

#endif // KERNEL_PROVER_CLUSTERCOLLISIONS_H
