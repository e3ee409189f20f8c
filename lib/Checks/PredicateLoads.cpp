//===- PredicateLoads.cpp - Loads that a select merely hides --------------===//

#include "Bounds.h"
#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Buffers.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_PREDICATELOADSPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static void predicateLoad(LoadOp load) {
  hoistConditions(load, findHidingSelects(load, Reach::Arithmetic));
  if (Value used = buildUseMask(load))
    load.getMaskMutable().assign(TileBuilder(load).both(load.getMask(), used));
}

static SmallVector<LoadOp> findSpeculativeLoads(FuncOp kernel) {
  Prover prover(kernel);
  SmallVector<LoadOp> loads;
  kernel.walk([&](LoadOp load) {
    for (unsigned dimension = 0; dimension < getIndices(load).size();
         ++dimension) {
      Obligation obligation(load, dimension, prover);
      if (!prover.prove(obligation.point, obligation.mask, obligation.getGoal())
               .holds() &&
          isSpeculative(obligation, prover, Reach::Arithmetic))
        return loads.push_back(load);
    }
  });
  return loads;
}

namespace {
struct PredicateLoads : kernel::impl::PredicateLoadsPassBase<PredicateLoads> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    llvm::for_each(findSpeculativeLoads(kernel), predicateLoad);
    return success();
  }
};
} // namespace
