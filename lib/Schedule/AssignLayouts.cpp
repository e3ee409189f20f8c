//===- AssignLayouts.cpp - Giving every tile its layout -------------------===//
//
// Wishes for layouts flow backwards from the ops that the plan fixes. Then,
// going forwards, each free tile is recomputed and each bound tile converted,
// once for each layout wished of it, beside its definition.
//
//===----------------------------------------------------------------------===//

#include "LayoutPlan.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/Statistics.h"
#include "kernel/Schedule/Passes.h"

#include "mlir/IR/Iterators.h"

#include <bit>

namespace mlir::kernel {
#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static constexpr Counter conversions = {"layout-conversions",
                                        "tiles that change their layout"};

namespace {
class LayoutWriter {
public:
  explicit LayoutWriter(LayoutPlan plan) : plan(std::move(plan)) {}

  void run(FuncOp kernel) {
    kernel.walk<WalkOrder::PostOrder, ReverseIterator>(
        [&](Operation *op) { gatherWishes(op); });
    SmallVector<Operation *> ops;
    kernel.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops)
      rewrite(op);
    for (Operation *op : llvm::reverse(recomputed))
      op->erase();
  }

private:
  struct Version {
    LinearLayout layout;
    Value value = {};
  };

  bool isRecomputed(Operation *op) {
    return op->getNumResults() && isTile(op->getResult(0).getType()) &&
           !plan.made.contains(op->getResult(0));
  }

  Version &getVersion(Value tile, const LinearLayout &layout) {
    SmallVector<Version, 1> &all = versions[tile];
    Version *found = llvm::find_if(
        all, [&](const Version &x) { return x.layout == layout; });
    return found != all.end() ? *found : all.emplace_back(Version{layout});
  }

  SmallVector<LinearLayout> getWishes(Operation *op) {
    SmallVector<LinearLayout> wishes;
    for (Value result : op->getResults())
      for (const Version &version : versions.lookup(result))
        if (!llvm::is_contained(wishes, version.layout))
          wishes.push_back(version.layout);
    return wishes;
  }

  static LinearLayout getOperandLayout(Operation *op,
                                       const LinearLayout &layout) {
    LinearMap elements = getOperandElements(op);
    return layout.project(elements, std::popcount(elements.getReachedBits()));
  }

  void gatherWishes(Operation *op) {
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isTile(operand.get().getType()))
        continue;
      if (!isRecomputed(op))
        getVersion(operand.get(), plan.wanted.at(&operand));
      else
        for (const LinearLayout &layout : getWishes(op))
          getVersion(operand.get(), getOperandLayout(op, layout));
    }
  }

  static void setLayout(Value tile, const LinearLayout &layout) {
    tile.setType(withLayout(cast<RankedTensorType>(tile.getType()), layout));
  }

  void recompute(Operation *op) {
    OpBuilder builder(op);
    for (const LinearLayout &layout : getWishes(op)) {
      Operation *clone = builder.clone(*op);
      for (OpOperand &operand : clone->getOpOperands())
        if (isTile(operand.get().getType()))
          operand.set(
              getVersion(operand.get(), getOperandLayout(op, layout)).value);
      for (auto [result, copy] :
           llvm::zip(op->getResults(), clone->getResults())) {
        setLayout(copy, layout);
        getVersion(result, layout).value = copy;
      }
      if (auto constant = dyn_cast<arith::ConstantOp>(clone))
        constant.setValueAttr(
            cast<DenseElementsAttr>(constant.getValue())
                .reshape(cast<ShapedType>(constant.getType())));
    }
    recomputed.push_back(op);
  }

  void bind(Value tile) {
    if (!isTile(tile.getType()))
      return;
    const LinearLayout &own = plan.made.at(tile);
    setLayout(tile, own);
    OpBuilder builder(tile.getContext());
    builder.setInsertionPointAfterValue(tile);
    for (Version &version : versions[tile])
      version.value =
          version.layout == own
              ? tile
              : ConvertLayoutOp::create(
                    builder, tile.getLoc(),
                    withLayout(cast<RankedTensorType>(tile.getType()),
                               version.layout),
                    tile);
  }

  void rewrite(Operation *op) {
    if (isRecomputed(op))
      return recompute(op);
    for (OpOperand &operand : op->getOpOperands())
      if (isTile(operand.get().getType()))
        operand.set(getVersion(operand.get(), plan.wanted.at(&operand)).value);
    for (Value result : op->getResults())
      bind(result);
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        bind(argument);
  }

  LayoutPlan plan;
  DenseMap<Value, SmallVector<Version, 1>> versions;
  SmallVector<Operation *> recomputed;
};
} // namespace

static LogicalResult assignLayouts(FuncOp kernel) {
  // These are left if the pipeliner has not run.
  kernel.walk([](Operation *op) {
    if (isa<DescriptorLoadOp, DescriptorStoreOp>(op))
      expandDescriptorAccess(op);
  });
  FailureOr<LayoutPlan> plan = LayoutPlan::compute(kernel);
  if (failed(plan))
    return failure();
  LayoutWriter(std::move(*plan)).run(kernel);
  kernel.walk([](ConvertLayoutOp) { conversions.add(); });
  return success();
}

namespace {
struct AssignLayouts : kernel::impl::AssignLayoutsPassBase<AssignLayouts> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    return assignLayouts(kernel);
  }
};
} // namespace
