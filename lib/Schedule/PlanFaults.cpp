//===- PlanFaults.cpp - When guards report, and how asserts exit ----------===//

#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/GridCounter.h"
#include "kernel/Dialect/Guards.h"
#include "kernel/Schedule/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_PLANFAULTSPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static void findVerdictBits(FuncOp kernel) {
  TermBuilder terms;
  std::optional<SymbolicValues> values;
  kernel.walk([&](GuardOp guard) {
    Type type = guard.getPasses().getType();
    if (!isTile(type))
      return;
    if (!values)
      values.emplace(kernel, terms);
    Term any = values->get(guard.getPasses(), getBitwiseElement(type, *values));
    guard->setAttr(verdictBitsAttrName,
                   Builder(guard).getI32IntegerAttr(int32_t(any->elementBits)));
  });
}

/// Gathers guards behind the run of global accesses that they stand in, where
/// they share one branch. Their indices stay in registers until then, so a run
/// is cut short once it holds many.
static void deferGuards(Block &block, unsigned warps) {
  constexpr size_t mostTests = 16;
  SmallVector<GuardOp> waiting;
  size_t tests = 0;
  Operation *last = nullptr;
  auto place = [&] {
    Operation *next = waiting.empty() ? nullptr : last->getNextNode();
    for (GuardOp guard : std::exchange(waiting, {}))
      guard->moveBefore(next);
    tests = 0;
  };
  for (Operation &op : block) {
    auto access = dyn_cast<AccessOp>(op);
    if (auto guard = dyn_cast<GuardOp>(op)) {
      LinearLayout layout = getLayout(guard.getPasses().getType(), warps);
      size_t count = getTestedRegisters(guard, layout).size();
      if (tests + count > mostTests)
        place();
      waiting.push_back(guard);
      tests += count;
      last = guard;
      if (tests > mostTests)
        place();
    } else if (access && !isa<AtomicOp>(op) &&
               isa<MemRefType>(getBuffer(access).getType())) {
      last = access;
    } else if (op.getNumRegions() || !op.getNextNode() || !isPure(&op) ||
               isa<DotOp>(op)) {
      place();
    }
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
    findVerdictBits(kernel);
    kernel.walk(
        [&](Block *block) { deferGuards(*block, kernel.getNumWarps()); });
    planExits(kernel);
    return success();
  }
};
} // namespace
