//===- ChooseInstructions.cpp - Matrices and the non-coherent path --------===//

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Schedule/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_CHOOSEINSTRUCTIONSPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

/// What an acquire lets the block see must come through the coherent cache.
static bool acquires(FuncOp kernel) {
  bool found = false;
  kernel.walk([&](AtomicOp atomic) {
    found |= atomic.getOrdering() == Ordering::Acquire ||
             atomic.getOrdering() == Ordering::AcquireRelease;
  });
  return found;
}

static void choose(AccessOp access, AccessInstruction instruction) {
  PlanAttr plan = getPlan(access);
  access->setAttr(planAttrName,
                  PlanAttr::get(access.getContext(), instruction,
                                plan.getMask(), plan.getVectorBits(),
                                plan.getSteps()));
}

static void chooseInstructions(FuncOp kernel, const Architecture &target) {
  bool trustsReadOnly = !kernel.getMayAlias() && !acquires(kernel);
  DenseMap<Value, bool> written;
  auto isReadOnly = [&](Value root) {
    auto [entry, isNew] = written.try_emplace(root);
    if (isNew)
      entry->second = isWritten(root);
    return trustsReadOnly && isa<MemRefType>(root.getType()) && !entry->second;
  };
  kernel.walk([&](AccessOp access) {
    auto load = dyn_cast<LoadOp>(*access);
    if (matchMatrices(access, kernel.getNumWarps()) &&
        (load || target.has(Feature::Stmatrix)))
      choose(access, AccessInstruction::Matrices);
    else if (load && !load.getIsVolatile() &&
             isReadOnly(getRoot(getBuffer(load))))
      choose(access, AccessInstruction::NonCoherent);
  });
}

namespace {
struct ChooseInstructions
    : kernel::impl::ChooseInstructionsPassBase<ChooseInstructions> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    FailureOr<Architecture> target = getTarget();
    if (failed(target))
      return failure();
    chooseInstructions(kernel, *target);
    return success();
  }
};
} // namespace
