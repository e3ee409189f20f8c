//===- Vectorize.cpp - The widest vector of each access -------------------===//

#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Analysis/VaryingBits.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/Repeats.h"
#include "kernel/Schedule/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

/// A vector that its mask may break needs a second, scalar path. That does not
/// pay for the few entries of a table that a thread loads several times over.
static bool isBetterScalar(AccessOp access, const AccessPattern &pattern,
                           const LinearLayout &layout, unsigned width) {
  return isa<LoadOp>(access) && access.getMask() &&
         pattern.getMaskShape(width) != MaskShape::Uniform &&
         llvm::any_of(layout.getRegisters().getBases(), [&](uint32_t bit) {
           return pattern.getExactStep(bit) == 0;
         });
}

static void vectorize(AccessOp access, SymbolicValues &values, unsigned warps) {
  AccessPattern pattern(access, values);
  LinearLayout layout = getLayout(access.getPointer().getType(), warps);
  uint64_t widest = pattern.getWidestVector(layout);
  bool isScalar = widest > 1 && isBetterScalar(access, pattern, layout, widest);
  // Layout assignment has honoured any demand, and the re-check sees to it.
  uint64_t width = access.getVector().value_or(isScalar ? 1 : widest);
  access.setVector(width);
  access->removeAttr(planAttrName);

  Builder builder(access.getContext());
  DenseI32ArrayAttr vectorBits, steps;
  MaskShape mask = MaskShape::Any;
  auto distances =
      llvm::map_to_vector(layout.getRegisters().getBases(), [&](uint32_t bit) {
        return pattern.getExactStep(bit).value_or(0);
      });
  if (layout.getRegisterCount() > width &&
      llvm::any_of(distances, llvm::identity()))
    steps = builder.getDenseI32ArrayAttr(distances);
  if (width > 1 && width <= widest) {
    ArrayRef<uint32_t> bits =
        pattern.getVectorBits().take_front(llvm::Log2_64(width));
    if (!llvm::equal(bits, getVectorBits(access, layout)))
      vectorBits = builder.getDenseI32ArrayAttr(SmallVector<int32_t>(bits));
    if (access.getMask())
      mask = pattern.getMaskShape(width);
  }
  auto plan = PlanAttr::get(access.getContext(),
                            pattern.canAggregate(access, layout)
                                ? AccessInstruction::WarpAdd
                                : AccessInstruction::Plain,
                            mask, vectorBits, steps);
  if (plan != getPlan(access))
    access->setAttr(planAttrName, plan);
}

/// Other arithmetic is too cheap to be worth the question, and shares its
/// results wherever it shares its operands.
static void markRepeats(Operation *op, SymbolicValues &values, unsigned warps) {
  if (!isa<GuardOp, LoadOp, arith::DivSIOp, arith::DivUIOp>(op))
    return;
  op->removeAttr(varyingBitsAttrName);
  uint32_t held =
      getLayout(op->getOperand(0).getType(), warps).getRegisterBits();
  if (uint32_t bits = held ? findVaryingBits(op, values) : 0; held & ~bits)
    op->setAttr(varyingBitsAttrName,
                Builder(op).getI32IntegerAttr(int32_t(bits)));
}

namespace {
struct Vectorize : kernel::impl::VectorizePassBase<Vectorize> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    TermBuilder terms;
    SymbolicValues values(kernel, terms);
    kernel.walk([&](AccessOp access) {
      vectorize(access, values, kernel.getNumWarps());
    });
    kernel.walk(
        [&](Operation *op) { markRepeats(op, values, kernel.getNumWarps()); });
    return success();
  }
};
} // namespace
