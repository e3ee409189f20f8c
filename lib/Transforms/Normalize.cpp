//===- Normalize.cpp - The form that all other passes expect --------------===//

#include "Normalization.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Transforms/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_NORMALIZEPASS
#include "kernel/Transforms/Passes.h.inc"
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
    if (failed(checkSupported(kernel)) || failed(checkTileLimits(kernel)) ||
        failed(expandInlineAsm(kernel)) || failed(expandMatmuls(kernel)) ||
        failed(checkTileLimits(kernel)))
      return failure();
    expandComposites(kernel);
    recognizeIdioms(kernel);
    if (failed(simplifyCombiners(kernel)) || failed(carryIndices(kernel)))
      return failure();
    // Slices of pointers have become slices of indices.
    expandComposites(kernel);
    selectLaunchValues(kernel);
    if (failed(splitTiles(kernel)) || failed(checkLaunchValues(kernel)) ||
        failed(addImplicitChecks(kernel)) || failed(checkClusters(kernel)))
      return failure();
    keepWaits(kernel);
  }
  return success();
}

namespace {
struct Normalize : kernel::impl::NormalizePassBase<Normalize> {
  LogicalResult runOnModule(ModuleOp module) override {
    return normalize(module);
  }
};
} // namespace
