//===- Normalize.cpp - The form that all other passes expect --------------===//

#include "Normalization.h"
#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Forms.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_NORMALIZEPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static LogicalResult normalize(ModuleOp module) {
  if (failed(checkCallLimits(module)) || failed(inlineCalls(module)) ||
      failed(checkGlobals(module)))
    return failure();
  for (FuncOp kernel : module.getOps<FuncOp>()) {
    stripAnnotations(kernel);
    expandGridBarriers(kernel);
    if (failed(checkSupported(kernel)) || failed(checkTileLimits(kernel)))
      return failure();
    expandComposites(kernel);
    if (failed(carryIndices(kernel)))
      return failure();
    // Slices of pointers have become slices of indices.
    expandComposites(kernel);
    if (failed(checkLaunchValues(kernel)) || failed(checkClusters(kernel)) ||
        failed(addImplicitChecks(kernel)))
      return failure();
    keepWaits(kernel);
    kernel->setAttr(normalAttrName, UnitAttr::get(module.getContext()));
  }
  return success();
}

LogicalResult mlir::kernel::ensureNormalForm(ModuleOp module,
                                             bool keepSchedule) {
  for (FuncOp kernel : module.getOps<FuncOp>()) {
    if (!kernel->hasAttr(normalAttrName) || !hasDirectAccesses(kernel) ||
        (isScheduled(kernel) && !keepSchedule))
      return normalize(module);
    if (failed(checkSupported(kernel)))
      return failure();
  }
  return success();
}

namespace {
struct Normalize : kernel::impl::NormalizePassBase<Normalize> {
  void runOnOperation() override {
    if (failed(normalize(getOperation())))
      signalPassFailure();
  }
};
} // namespace
