//===- VerifyBarriers.cpp - No conflict goes without a barrier ------------===//
//
// Placement walks backwards over a graph. This walks forwards over the ops,
// with the accesses that no barrier has yet ordered. Each of those travels on
// its own, so a loop's body is walked again only for those that are new to it.
//
//===----------------------------------------------------------------------===//

#include "Rechecks.h"
#include "kernel/Dialect/Aliasing.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Control.h"
#include "kernel/Dialect/Diagnostics.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
struct Pending {
  AccessOp access;
  Distance distance = {};
  /// Whether a warp barrier has passed since.
  bool isOrderedInWarps = false;

  auto getKey() const {
    return std::tuple(static_cast<Operation *>(access), distance.loop,
                      unsigned(distance.once) * 2 + isOrderedInWarps);
  }
};

/// Reads are kept apart, since they never conflict with each other.
struct PendingSet {
  SmallVector<Pending, 0> reads, writes;

  bool empty() const { return reads.empty() && writes.empty(); }
  auto all() { return llvm::concat<Pending>(reads, writes); }
  void add(const Pending &pending) {
    (kernel::writes(pending.access) ? writes : reads).push_back(pending);
  }
};

using SeenSet = DenseSet<std::tuple<Operation *, Operation *, unsigned>>;

class BarrierVerifier {
public:
  BarrierVerifier(FuncOp kernel, Collisions &collisions)
      : collisions(collisions) {
    kernel.walk([&](AccessOp access) {
      if (writes(access) || mayOverlap(getRoot(getBuffer(access))))
        written.insert(getRoot(getBuffer(access)));
      keepsEveryLoad |= getOrdering(access) != Ordering::Relaxed;
    });
  }

  void walk(Region &region, PendingSet &pending) {
    bool isFirstVisit = visited.insert(&region).second;
    for (Operation &op : region.getOps()) {
      if (hasFailed || (!isFirstVisit && pending.empty()))
        return;
      walk(&op, pending, isFirstVisit);
    }
  }

  bool hasFailed = false;

private:
  static Ordering getOrdering(AccessOp access) {
    auto atomic = dyn_cast<AtomicOp>(*access);
    return atomic ? atomic.getOrdering() : Ordering::Relaxed;
  }

  static bool isUsers(AccessOp access) {
    auto buffer = getBuffer(access).getDefiningOp<LocalAllocOp>();
    return !buffer || !buffer.getScratch();
  }

  /// Adds to `to` those of `from` that `seen` has not.
  static void merge(PendingSet from, PendingSet &to, SeenSet &seen) {
    for (const Pending &one : from.all())
      if (seen.insert(one.getKey()).second)
        to.add(one);
  }

  void check(const Pending &earlier, AccessOp later);
  void walkLoop(Operation *loop, PendingSet &pending);
  void walk(Operation *op, PendingSet &pending, bool isFirstVisit);

  Collisions &collisions;
  DenseSet<Value> written;
  bool keepsEveryLoad = false;
  DenseSet<Region *> visited;
  DenseMap<Operation *, SeenSet> atHeads;
};
} // namespace

void BarrierVerifier::check(const Pending &pending, AccessOp later) {
  AccessOp earlier = pending.access;
  Ordering before = getOrdering(earlier);
  bool isFenced =
      (getOrdering(later) != Ordering::Relaxed || before == Ordering::Acquire ||
       before == Ordering::AcquireRelease) &&
      isUsers(earlier) && isUsers(later);
  unsigned kind = getInterleaveClass(earlier);
  if (hasFailed || (!isFenced && kind && kind == getInterleaveClass(later)))
    return;
  Reach reach = isFenced ? collisions.getWidestReach()
                         : collisions.find(earlier, later, pending.distance,
                                           pending.isOrderedInWarps);
  if (reach == Reach::None ||
      (reach == Reach::Warp && pending.isOrderedInWarps))
    return;
  hasFailed = true;
  InFlightDiagnostic error =
      report(later.getLoc(), Tag::MissingBarrier,
             "this " + getAccessNoun(later) + " of '" +
                 getBufferName(getBuffer(later)) +
                 "' can race with another thread's " + getAccessNoun(earlier));
  error.attachNote(earlier.getLoc())
      << "no barrier separates it from this " << getAccessNoun(earlier)
      << " of '" << getBufferName(getBuffer(earlier)) << "'"
      << (pending.distance.loop ? " on an earlier iteration" : "");
  error.attachNote(later.getLoc())
      << "let --kernel-place-barriers place the barriers";
}

void BarrierVerifier::walkLoop(Operation *loop, PendingSet &pending) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  PendingSet iteration = std::exchange(pending, {});
  SeenSet atExit;
  Control control = Control::of(loop);
  if (control.mayBeSkipped &&
      !(counted && collisions.prover.values.runsAtLeastOnce(counted)))
    merge(iteration, pending, atExit);
  while (!hasFailed) {
    merge(std::exchange(iteration, {}), iteration, atHeads[loop]);
    if (iteration.empty() && visited.contains(control.regions.front()))
      break;
    walk(*control.regions.front(), iteration);
    PendingSet leaving = iteration;
    for (Pending &one : leaving.all())
      if (one.distance.loop == loop)
        one.distance = {};
    merge(leaving, pending, atExit);
    for (Region *region : llvm::drop_begin(control.regions))
      walk(*region, iteration);
    for (Pending &one : iteration.all())
      if (loop->isAncestor(one.access) &&
          (!one.distance.loop || one.distance.loop == loop))
        one.distance = {loop, !one.distance.loop};
  }
}

void BarrierVerifier::walk(Operation *op, PendingSet &pending,
                           bool isFirstVisit) {
  if (auto access = dyn_cast<AccessOp>(op)) {
    Value root = getRoot(getBuffer(access));
    if (isRingAccess(access) || (!keepsEveryLoad && !written.contains(root) &&
                                 !isa<SharedType>(root.getType())))
      return;
    for (const Pending &earlier : pending.writes)
      check(earlier, access);
    if (writes(access))
      for (const Pending &earlier : pending.reads)
        check(earlier, access);
    if (isFirstVisit)
      pending.add({access});
  } else if (isa<BarrierOp>(op) ||
             (isa<WarpBarrierOp>(op) &&
              collisions.getWidestReach() == Reach::Warp)) {
    pending = {};
  } else if (isa<WarpBarrierOp>(op)) {
    for (Pending &one : pending.all())
      one.isOrderedInWarps = true;
  } else if (Control control = Control::of(op); control.isBranch()) {
    PendingSet before = std::exchange(pending, {});
    SeenSet atJoin;
    for (Region *region : control.regions) {
      PendingSet arm = before;
      walk(*region, arm);
      merge(arm, pending, atJoin);
    }
    if (control.mayBeSkipped)
      merge(before, pending, atJoin);
  } else if (control.isLoop()) {
    walkLoop(op, pending);
  }
}

LogicalResult mlir::kernel::verifyBarriers(FuncOp kernel,
                                           Collisions &collisions) {
  BarrierVerifier verifier(kernel, collisions);
  PendingSet pending;
  verifier.walk(kernel.getBody(), pending);
  return failure(verifier.hasFailed);
}
