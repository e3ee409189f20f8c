//===- PlaceClusterBarriers.cpp - Ordering a cluster's blocks -------------===//
//
// The blocks of a cluster run their accesses to the buffers that they share as
// if in step. A cluster barrier can stand only where all blocks get to, so a
// loop or branch that they may take differently counts as one op. A conflict
// inside such an op has been refused by --kernel-check-cluster-races.
//
//===----------------------------------------------------------------------===//

#include "Steps.h"
#include "kernel/Analysis/Uniformity.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Clusters.h"
#include "kernel/Dialect/Control.h"
#include "kernel/Prover/ClusterCollisions.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {

/// What no cluster barrier has yet ordered.
struct Pending {
  SetVector<Operation *> accesses;
  /// The blocks' start, before which their memory does not exist.
  bool start = true;

  /// Returns whether that added anything.
  bool join(const Pending &other) {
    bool grows = accesses.set_union(other.accesses) || (other.start && !start);
    start |= other.start;
    return grows;
  }
};

class ClusterBarrierPlacer {
public:
  ClusterBarrierPlacer(FuncOp kernel, bool remarks)
      : kernel(kernel), prover(kernel), uniformity(kernel),
        collisions(kernel, prover, Effort::Brief), remarks(remarks) {}

  void run() {
    Pending pending;
    walk(kernel.getBody(), pending);
    Operation *end = kernel.front().getTerminator();
    for (Operation *op : pending.accesses)
      if (getPeer(getBuffer(cast<AccessOp>(op))))
        return place(end, op, end, pending);
  }

private:
  void walk(Region &region, Pending &pending) {
    for (Operation &op : region.getOps())
      walk(&op, pending);
  }

  void walk(Operation *op, Pending &pending);
  /// Places a barrier before `op` if one of `accesses` needs it.
  void order(Operation *op, ArrayRef<AccessOp> accesses, Pending &pending);
  void place(Operation *before, Operation *earlier, Operation *later,
             Pending &pending) const;

  FuncOp kernel;
  Prover prover;
  Uniformity uniformity;
  ClusterCollisions collisions;
  bool remarks;
  /// What has reached the head of each loop so far.
  DenseMap<Operation *, Pending> heads;
};

} // namespace

void ClusterBarrierPlacer::place(Operation *before, Operation *earlier,
                                 Operation *later, Pending &pending) const {
  OpBuilder builder(before);
  BarrierOp::create(builder,
                    getBarrierLocation(earlier->getLoc(), later->getLoc()),
                    /*placed=*/true, /*cluster=*/true);
  pending = {{}, false};
  if (!remarks)
    return;
  auto name = [](Operation *op, const char *otherwise) {
    auto access = dyn_cast<AccessOp>(op);
    return access ? ("this " + getAccessNoun(access) + " of '" +
                     getBufferName(getBuffer(access)) + "'")
                        .str()
                  : otherwise;
  };
  InFlightDiagnostic remark = emitRemark(later->getLoc())
                              << "a cluster barrier comes before "
                              << name(later, "the block's end");
  remark.attachNote(earlier->getLoc())
      << "to order it after " << name(earlier, "the start")
      << " in the other blocks";
}

void ClusterBarrierPlacer::order(Operation *op, ArrayRef<AccessOp> accesses,
                                 Pending &pending) {
  for (AccessOp later : accesses) {
    for (Operation *earlier : pending.accesses)
      if (collisions.conflict(cast<AccessOp>(earlier), later))
        return place(op, earlier, later, pending);
    if (pending.start && getPeer(getBuffer(later)))
      return place(op, kernel, later, pending);
  }
}

void ClusterBarrierPlacer::walk(Operation *op, Pending &pending) {
  if (isClusterBarrier(op)) {
    pending = {{}, false};
    return;
  }
  Control control = Control::of(op);
  if (control.regions.empty() || uniformity.diverges(op)) {
    SmallVector<AccessOp> accesses = getClusterAccesses(op);
    order(op, accesses, pending);
    pending.accesses.insert_range(accesses);
    return;
  }
  if (control.isBranch()) {
    Pending before = std::exchange(pending, {{}, false});
    for (Region *region : control.regions) {
      Pending arm = before;
      walk(*region, arm);
      pending.join(arm);
    }
    if (control.mayBeSkipped)
      pending.join(before);
    return;
  }

  auto goRound = [&](Pending iteration) {
    do {
      heads[op].join(iteration);
      iteration = heads[op];
      for (Region *region : control.regions)
        walk(*region, iteration);
    } while (heads[op].join(iteration));
  };
  // Iterations are ordered among themselves first. What comes before the loop
  // is then ordered once, unless every iteration has a barrier anyway.
  if (Pending nothing = {{}, false}; heads.try_emplace(op, nothing).second)
    goRound(nothing);
  if (llvm::none_of(llvm::make_pointer_range(op->getRegion(0).front()),
                    isClusterBarrier))
    order(op, getClusterAccesses(op), pending);
  if (heads[op].join(pending))
    goRound(pending);
  pending = heads[op];
  if (control.regions.size() > 1)
    walk(*control.regions.front(), pending);
}

void mlir::kernel::placeClusterBarriers(FuncOp kernel, bool remarks) {
  if (kernel.getClusterSize() > 1)
    ClusterBarrierPlacer(kernel, remarks).run();
}
