//===- Vectorize.cpp - The widest vector of each access -------------------===//

#include "Steps.h"
#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Schedule/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static LogicalResult vectorize(FuncOp kernel) {
  if (failed(assignLayouts(kernel)))
    return failure();
  TermBuilder terms;
  SymbolicValues values(kernel, terms);
  kernel.walk([&](AccessOp access) {
    AccessPattern pattern(access, values);
    LinearLayout layout =
        getLayout(access.getPointer().getType(), kernel.getNumWarps());
    uint64_t widest = pattern.getWidestVector(layout);
    // Layout assignment has honoured any demand, and the re-check sees to it.
    uint64_t width = access.getVector().value_or(widest);
    access.setVector(width);
    if (pattern.canAggregate(access, layout))
      access->setAttr(aggregatedAttrName, UnitAttr::get(kernel.getContext()));
    auto steps = llvm::map_to_vector(
        layout.getRegisters().getBases(),
        [&](uint32_t bit) { return pattern.getExactStep(bit).value_or(0); });
    if (layout.getRegisterCount() > width &&
        llvm::any_of(steps, llvm::identity()))
      access->setAttr(stepsAttrName,
                      DenseI32ArrayAttr::get(kernel.getContext(), steps));
    if (width == 1 || width > widest)
      return;
    ArrayRef<uint32_t> bits =
        pattern.getVectorBits().take_front(llvm::Log2_64(width));
    if (!llvm::equal(bits, getVectorBits(access, layout)))
      access.setVectorBitsAttr(DenseI32ArrayAttr::get(
          kernel.getContext(), SmallVector<int32_t>(bits)));
    if (access.getMask())
      access.setMaskShape(pattern.getMaskShape(width));
  });
  return success();
}

namespace {
struct Vectorize : kernel::impl::VectorizePassBase<Vectorize> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), vectorize)))
      signalPassFailure();
  }
};
} // namespace
