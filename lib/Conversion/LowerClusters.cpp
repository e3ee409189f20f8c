//===- LowerClusters.cpp - Clusters, their barriers and their memory ------===//

#include "Lowering.h"
#include "kernel/Dialect/Clusters.h"
#include "kernel/Dialect/PTX.h"

using namespace mlir;
using namespace mlir::kernel;

void mlir::kernel::lowerBarrier(BarrierOp barrier, Lowering &lowering) {
  if (!barrier.getCluster()) {
    NVVM::Barrier0Op::create(lowering);
    return;
  }
  // By default the one releases and the other acquires.
  NVVM::ClusterArriveOp::create(lowering, lowering.getUnitAttr());
  NVVM::ClusterWaitOp::create(lowering, lowering.getUnitAttr());
}

Value mlir::kernel::mapToPeer(Value address, Value rank, Lowering &lowering) {
  return NVVM::MapaOp::create(lowering,
                              lowering.getPointerType(ptx::clusterAddressSpace),
                              address, lowering.getScalar(rank));
}

/// Touching the memory of a block that has ended breaks the CUDA context. A
/// barrier does not wait for blocks that have ended, so too many do no harm.
void mlir::kernel::outlivePeerAccesses(Lowering &lowering) {
  if (lowering.kernel.getClusterSize() == 1)
    return;
  lowering.kernel.walk([&](BarrierOp barrier) {
    if (barrier.getCluster())
      lowerBarrier(barrier, lowering);
  });
}
