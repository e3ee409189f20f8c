//===- ChooseInstructions.cpp - Matrices and the non-coherent path --------===//

#include "kernel/Analysis/CopyObstacles.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Schedule/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_CHOOSEINSTRUCTIONSPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static void choose(AccessOp access, AccessInstruction instruction) {
  PlanAttr plan = getPlan(access);
  access->setAttr(planAttrName,
                  PlanAttr::get(access.getContext(), instruction,
                                plan.getMask(), plan.getVectorBits(),
                                plan.getSteps()));
}

static void chooseInstructions(FuncOp kernel, const Architecture &target) {
  ReadObstacles obstacles(kernel);
  auto isReadOnly = [&](LoadOp load) {
    Value root = getRoot(getBuffer(load));
    return isa<MemRefType>(root.getType()) &&
           obstacles.find(load, root).empty();
  };
  kernel.walk([&](AccessOp access) {
    auto load = dyn_cast<LoadOp>(*access);
    if (matchMatrices(access, kernel.getNumWarps()) &&
        (load || target.has(Feature::Stmatrix)))
      choose(access, AccessInstruction::Matrices);
    else if (load && !load.getIsVolatile() && isReadOnly(load))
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
