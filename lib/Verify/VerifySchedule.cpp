//===- VerifySchedule.cpp - The independent re-check ----------------------===//

#include "Rechecks.h"
#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Verify/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_VERIFYSCHEDULEPASS
#include "kernel/Verify/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

LogicalResult mlir::kernel::verifyVectors(FuncOp kernel,
                                          SymbolicValues &values) {
  auto verify = [&](AccessOp access) -> WalkResult {
    uint64_t width = access.getVector().value_or(1);
    bool isAggregated = access->hasAttr(aggregatedAttrName);
    if (width == 1 && !isAggregated && !access->hasAttr(stepsAttrName))
      return success();
    AccessPattern pattern(access, values);
    LinearLayout layout =
        getLayout(access.getPointer().getType(), kernel.getNumWarps());
    if (isAggregated && !pattern.canAggregate(access, layout))
      return report(access.getLoc(), Tag::MisalignedVector,
                    "this is not proved to be a relaxed integer add to one "
                    "address in each warp");
    for (auto [bit, step] : llvm::zip(layout.getRegisters().getBases(),
                                      getRegisterSteps(access, layout)))
      if (step && step != pattern.getExactStep(bit))
        return report(access.getLoc(), Tag::MisalignedVector,
                      "a thread's elements of '" +
                          getBufferName(getBuffer(access)) +
                          "' are not proved " + Twine(step) + " bytes apart");
    SmallVector<uint32_t, 4> bits = getVectorBits(access, layout);
    if (!llvm::equal(bits, pattern.getVectorBits().take_front(bits.size())))
      return report(access.getLoc(), Tag::MisalignedVector,
                    "vectors of " + Twine(width) + " elements of '" +
                        getBufferName(getBuffer(access)) +
                        "' are not proved contiguous and aligned");
    if (access.getMaskShape() > pattern.getMaskShape(width))
      return report(access.getLoc(), Tag::MisalignedVector,
                    "the mask is not proved " +
                        stringifyMaskShape(access.getMaskShape()) +
                        " within each vector");
    return success();
  };
  return failure(kernel.walk(verify).wasInterrupted());
}

static LogicalResult verifySchedule(FuncOp kernel) {
  if (failed(checkScheduledForm(kernel)) || failed(verifyOffsets(kernel)))
    return failure();
  Collisions collisions(kernel, Purpose::Recheck);
  return success(succeeded(verifyVectors(kernel, collisions.prover.values)) &&
                 succeeded(verifyAsync(kernel, collisions.prover.values)) &&
                 succeeded(verifyClusters(kernel, collisions.prover)) &&
                 succeeded(verifyBarriers(kernel, collisions)));
}

namespace {
struct VerifySchedule : kernel::impl::VerifySchedulePassBase<VerifySchedule> {
  void runOnOperation() override {
    for (FuncOp kernel : getOperation().getOps<FuncOp>())
      if (failed(verifySchedule(kernel)))
        signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
