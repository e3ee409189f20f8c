//===- StreamOutputs.cpp - A pass that is built out of tree ---------------===//
//
// A kernel's outputs displace its inputs from the caches, though it never looks
// at them again. This pass marks such stores as streaming, which has the GPU
// evict their lines first.
//
//===----------------------------------------------------------------------===//

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/KernelPass.h"
#include "kernel/Dialect/Statistics.h"
#include "kernel/Driver/Pipelines.h"

#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "stream-outputs"

namespace example {
#define GEN_PASS_DEF_STREAMOUTPUTSPASS
#include "Passes.h.inc"
} // namespace example

using namespace mlir;
using namespace mlir::kernel;

static constexpr Counter streamed = {"streamed-stores",
                                     "stores that were marked as streaming"};

namespace {
struct StreamOutputs : example::impl::StreamOutputsPassBase<StreamOutputs> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    // Any argument could then be read under another's name.
    if (kernel.getMayAlias())
      return success();
    DenseSet<Value> read;
    kernel.walk([&](Operation *op) {
      for (const Touch &touch : getTouches(op))
        if (touch.reads)
          read.insert(getRoot(touch.operand));
    });
    kernel.walk([&](StoreOp store) {
      Value root = getRoot(getBuffer(store));
      if (!isa<BlockArgument>(root) || read.contains(root) ||
          store.getCache() != CacheHint::Normal)
        return;
      LDBG() << "nothing reads '" << getBufferName(root) << "'";
      store.setCache(CacheHint::Streaming);
      streamed.add();
    });
    return success();
  }
};
} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "StreamOutputs", "1.0", [] {
            PassRegistration<StreamOutputs>();
            registerHook(Hook::AfterChecks, [](OpPassManager &passes) {
              passes.addPass(std::make_unique<StreamOutputs>());
            });
          }};
}
