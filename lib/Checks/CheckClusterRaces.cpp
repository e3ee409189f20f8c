//===- CheckClusterRaces.cpp - Races that no cluster barrier can mend -----===//

#include "kernel/Analysis/Uniformity.h"
#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Clusters.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Prover/ClusterCollisions.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_CHECKCLUSTERRACESPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static std::string describe(AccessOp access) {
  Value buffer = getBuffer(access);
  return (getAccessNoun(access) + " of " +
          (getPeer(buffer) ? "a peer's '" : "'") + getBufferName(buffer) + "'")
      .str();
}

static LogicalResult reportRace(AccessOp earlier, AccessOp later,
                                Operation *divergence) {
  InFlightDiagnostic error =
      report(later.getLoc(), Tag::ClusterRace,
             "this " + describe(later) + " can race with another block's " +
                 getAccessNoun(earlier));
  error.attachNote(earlier.getLoc())
      << "no cluster barrier can separate it from this " << describe(earlier);
  error.attachNote(divergence->getLoc())
      << "the blocks may take this differently; move one access out of it";
  return error;
}

static LogicalResult checkRaces(FuncOp kernel) {
  if (kernel.getClusterSize() == 1)
    return success();
  Uniformity uniformity(kernel);
  llvm::MapVector<Operation *, SmallVector<AccessOp>> byDivergence;
  for (AccessOp access : getClusterAccesses(kernel))
    if (Operation *divergence = uniformity.findDivergence(access))
      byDivergence[divergence].push_back(access);
  if (byDivergence.empty())
    return success();
  Prover prover(kernel);
  ClusterCollisions collisions(kernel, prover, Effort::Full);
  for (const auto &[divergence, accesses] : byDivergence)
    for (auto [position, later] : llvm::enumerate(accesses))
      for (AccessOp earlier : ArrayRef(accesses).take_front(position))
        if (collisions.conflict(earlier, later))
          return reportRace(earlier, later, divergence);
  return success();
}

namespace {
struct CheckClusterRaces
    : kernel::impl::CheckClusterRacesPassBase<CheckClusterRaces> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    return checkRaces(kernel);
  }
};
} // namespace
