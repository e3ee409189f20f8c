//===- PlanFaults.cpp - When guards report, and how asserts exit ----------===//

#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/GridCounter.h"
#include "kernel/Schedule/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_PLANFAULTSPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

/// Moves each guard that holds few registers past the loads that follow it.
static void deferGuards(Block &block, unsigned warps) {
  constexpr unsigned mostRegisters = 2;
  SmallVector<GuardOp> waiting;
  for (Operation &op : block) {
    auto guard = dyn_cast<GuardOp>(op);
    if (guard &&
        getLayout(guard.getPasses().getType(), warps).getRegisterCount() <=
            mostRegisters)
      waiting.push_back(guard);
    else if (op.getNumRegions() || !op.getNextNode() ||
             !(isa<LoadOp>(op) || isPure(&op)))
      for (GuardOp deferred : std::exchange(waiting, {}))
        deferred->moveBefore(&op);
  }
}

/// Touching the memory of a block that has ended breaks the CUDA context. A
/// cluster barrier does not wait for blocks that have ended, so a block may
/// pass as many as the kernel has.
static void planExits(FuncOp kernel) {
  unsigned clusterBarriers = 0, rings = 0;
  kernel.walk(
      [&](BarrierOp barrier) { clusterBarriers += barrier.getCluster(); });
  bool stores = contains<TmaStoreOp>(kernel), hasCounter = false;
  WorkspaceOp counter = findGridCounter(kernel);
  kernel.walk([&](Operation *op) {
    rings += isa<RingInitOp>(op);
    hasCounter |= op == counter;
    auto assertion = dyn_cast<AssertOp>(op);
    if (!assertion)
      return;
    auto exit =
        ExitAttr::get(kernel.getContext(), hasCounter, rings, stores,
                      kernel.getClusterSize() > 1 ? clusterBarriers : 0);
    if (exit != getExit(assertion))
      assertion->setAttr(exitAttrName, exit);
  });
}

namespace {
struct PlanFaults : kernel::impl::PlanFaultsPassBase<PlanFaults> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    kernel.walk(
        [&](Block *block) { deferGuards(*block, kernel.getNumWarps()); });
    planExits(kernel);
    return success();
  }
};
} // namespace
