//===- VerifyClusters.cpp - The re-check of what blocks share -------------===//
//
// Placement carries sets of accesses through the kernel. This follows every
// path from each access until it meets a cluster barrier.
//
//===----------------------------------------------------------------------===//

#include "Rechecks.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/Uniformity.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Clusters.h"
#include "kernel/Dialect/Control.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Prover/ClusterCollisions.h"

using namespace mlir;
using namespace mlir::kernel;

static std::string describe(AccessOp access) {
  Value buffer = getBuffer(access);
  return (getAccessNoun(access) + " of " +
          (getPeer(buffer) ? "a peer's '" : "'") + getBufferName(buffer) + "'")
      .str();
}

/// The ops that can run after `start` and before the next cluster barrier.
static SetVector<Operation *> getUnorderedAfter(Operation *start) {
  SetVector<Operation *> reached;
  auto follow = [&](Operation *op) {
    for (Successor next : getSuccessors(op))
      reached.insert(next.op);
  };
  follow(start);
  for (size_t i = 0; i < reached.size(); ++i)
    if (!isClusterBarrier(reached[i]))
      follow(reached[i]);
  return reached;
}

static LogicalResult reportMissing(Operation *op, const Twine &message,
                                   Operation *other, const Twine &note) {
  InFlightDiagnostic error = report(op->getLoc(), Tag::MissingBarrier, message);
  error.attachNote(other->getLoc()) << note;
  return error;
}

static LogicalResult verifyOrder(AccessOp earlier, const Uniformity &uniformity,
                                 ClusterCollisions &collisions) {
  Operation *divergence = uniformity.findDivergence(earlier);
  if (divergence)
    for (AccessOp later : getClusterAccesses(divergence))
      if (later != earlier && collisions.conflict(earlier, later))
        return reportMissing(
            later,
            "this " + describe(later) + " can race with another block's " +
                getAccessNoun(earlier),
            divergence, "the blocks may take this differently");
  for (Operation *op : getUnorderedAfter(earlier)) {
    if (isa<ReturnOp>(op) && getPeer(getBuffer(earlier)))
      return reportMissing(
          earlier, "the peer may have ended before this " + describe(earlier),
          op, "no cluster barrier comes before this end");
    auto later = dyn_cast<AccessOp>(op);
    // Iterations that the blocks do not take together have no order to keep.
    if (!later || (later == earlier && divergence) ||
        !collisions.conflict(earlier, later))
      continue;
    return reportMissing(
        later,
        "this " + describe(later) + " can race with another block's " +
            getAccessNoun(earlier),
        earlier,
        "no cluster barrier separates it from this " + describe(earlier));
  }
  return success();
}

static LogicalResult verifyStart(FuncOp kernel) {
  for (Operation *op : getUnorderedAfter(kernel))
    if (auto access = dyn_cast<AccessOp>(op);
        access && getPeer(getBuffer(access)))
      return reportMissing(
          op, "the peer may not have started before this " + describe(access),
          kernel, "no cluster barrier follows this start");
  return success();
}

/// A peer can get to a buffer at any time, so it has its bytes to itself.
static LogicalResult verifyOwnBytes(FuncOp kernel) {
  SmallVector<LocalAllocOp> buffers;
  kernel.walk([&](LocalAllocOp buffer) {
    if (!buffer->use_empty())
      buffers.push_back(buffer);
  });
  auto endsBefore = [](LocalAllocOp a, LocalAllocOp b) {
    return a.getOffset().value_or(0) + getSharedBytes(a.getType()) <=
           b.getOffset().value_or(0);
  };
  for (LocalAllocOp shared :
       llvm::make_filter_range(buffers, isSharedWithPeers))
    for (LocalAllocOp other : buffers)
      if (other != shared && !endsBefore(shared, other) &&
          !endsBefore(other, shared))
        return report(other.getLoc(), Tag::Overlap,
                      "'" + getBufferName(other) + "' shares bytes with '" +
                          getBufferName(shared) + "', which peers can reach");
  return success();
}

/// All blocks pass the same barriers. One that fails an assert keeps its memory
/// alive by passing as many as the kernel has, which is enough unless a loop
/// repeats one; in that case all blocks must fail together.
static LogicalResult verifyInStep(FuncOp kernel, const Uniformity &uniformity,
                                  bool sharesMemory) {
  Operation *lonely = nullptr, *lastLoop = nullptr;
  SmallVector<AssertOp> partial;
  kernel.walk([&](Operation *op) {
    if (auto assertion = dyn_cast<AssertOp>(op);
        assertion && (!uniformity.isUniform(assertion.getCondition()) ||
                      uniformity.findDivergence(op)))
      partial.push_back(assertion);
    if (!isClusterBarrier(op))
      return;
    if (!lonely && uniformity.findDivergence(op))
      lonely = op;
    for (; op != kernel; op = op->getParentOp())
      lastLoop = isLoop(op) ? op : lastLoop;
  });
  if (lonely) {
    InFlightDiagnostic error =
        report(lonely->getLoc(), Tag::Unsupported,
               "some blocks of a cluster may not reach this barrier");
    error.attachNote(uniformity.findDivergence(lonely)->getLoc())
        << "they may take this differently; move the barrier out of it";
    return error;
  }
  if (!sharesMemory || !lastLoop || partial.empty())
    return success();
  Block &body = kernel.front();
  if (body.findAncestorOpInBlock(*lastLoop)->isBeforeInBlock(
          body.findAncestorOpInBlock(*partial.front())))
    return success();
  InFlightDiagnostic error =
      report(partial.front().getLoc(), Tag::Unsupported,
             "the check that " + partial.front().getMessage() +
                 " could end one block while its peers use its memory");
  error.attachNote(lastLoop->getLoc())
      << "this loop repeats a cluster barrier; check what is alike in all "
         "blocks, or use a mask or a guard";
  return error;
}

LogicalResult mlir::kernel::verifyClusters(FuncOp kernel, Prover &prover) {
  if (kernel.getClusterSize() == 1)
    return success();
  Uniformity uniformity(kernel);
  SmallVector<AccessOp> accesses = getClusterAccesses(kernel);
  if (failed(verifyOwnBytes(kernel)) ||
      failed(verifyInStep(kernel, uniformity, !accesses.empty())) ||
      failed(verifyStart(kernel)))
    return failure();
  ClusterCollisions collisions(kernel, prover, Effort::Full);
  for (AccessOp access : accesses)
    if (failed(verifyOrder(access, uniformity, collisions)))
      return failure();
  return success();
}
