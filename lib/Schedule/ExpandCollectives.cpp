//===- ExpandCollectives.cpp - Making exchanges between warps explicit ----===//

#include "Exchange.h"
#include "LayoutCosts.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Schedule/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_EXPANDCOLLECTIVESPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

/// Each warp reduces what it holds. The partial results then change layout, so
/// that every warp holds all of them and finishes the job for itself: one
/// barrier.
SmallVector<Value> mlir::kernel::expandReduction(ReduceOp reduce,
                                                 Exchange &builder) {
  SmallVector<Value> tiles(reduce.getInputs());
  ArrayRef<int64_t> shape = getTileShape(tiles[0].getType());
  uint32_t axis = getDimensionBits(shape, reduce.getAxis());
  int64_t count = getElementCount(tiles[0].getType());
  auto reshapeAround = [&](uint32_t bits) {
    int64_t inner = lowestOne(bits), length = bits / inner + 1;
    for (Value &tile : tiles)
      tile = builder.reshape(tile, {count / length / inner, length, inner});
    return length;
  };

  while (axis & ~builder.layoutOf(tiles[0]).getWarpBits()) {
    // Registers first, so that fewer values are shuffled.
    LinearLayout layout = builder.layoutOf(tiles[0]);
    uint32_t bits = axis & layout.getRegisterBits();
    if (!bits)
      bits = axis & layout.getLaneBits();
    uint32_t run = lowestRunOfOnes(bits);
    int64_t length = reshapeAround(run);
    tiles =
        builder.combineLike(reduce, tiles, 1, /*scans=*/false)->getResults();
    count /= length;

    axis = (count / (getElementCount(reduce.getType(0))) - 1) *
           ShapedType::getNumElements(shape.drop_front(reduce.getAxis() + 1));
  }

  int64_t length = reshapeAround(axis);
  Type result = reduce.getType(0);
  LinearLayout gathered = Exchange::extendWithinWarps(
      builder.layoutOf(reduce.getResult(0)),
      getReduction(getTileShape(tiles[0].getType()), 1));
  for (Value &tile : tiles)
    tile = builder.convert(tile, gathered);
  // With all stores before all loads, one barrier serves every tile.
  for (Value tile : tiles)
    if (auto load = tile.getDefiningOp<LoadOp>(); load && load->use_empty())
      load->moveBefore(builder.getInsertionBlock(),
                       builder.getInsertionPoint());
  if (!isTile(result))
    for (Value &tile : tiles)
      tile = builder.reshape(tile, {length});
  tiles = builder.combineLike(reduce, tiles, isTile(result), /*scans=*/false)
              ->getResults();
  for (Value &tile : tiles)
    tile = builder.reshape(tile, getTileShape(result));
  return tiles;
}

static void expand(Operation *op, unsigned warps) {
  Exchange builder(op, warps);
  SmallVector<Value> results;
  if (auto assertion = dyn_cast<AssertOp>(op)) {
    Value condition = assertion.getCondition();
    if (!isTile(condition.getType()) || assertion.getAll())
      return;
    auto all = ReduceOp::create(
        builder, builder.getI1Type(),
        builder.reshape(condition, {getElementCount(condition.getType())}),
        CombineKindAttr::get(op->getContext(), CombineKind::And), 0);
    assertion.getAllMutable().assign(all.getResult(0));
    return expand(all, warps);
  }
  if (auto access = dyn_cast<AccessOp>(op)) {
    // Warps that hold copies did not take part, and must be told the result.
    if (!runsInOwnersOnly(access) || op->use_empty())
      return;
    Value result = op->getResult(0);
    LinearLayout layout = builder.layoutOf(result);
    auto isScratch = [](Operation *user) {
      auto store = dyn_cast<StoreOp>(user);
      auto buffer =
          store ? getBuffer(store).getDefiningOp<LocalAllocOp>() : nullptr;
      return buffer && buffer.getScratch();
    };
    if (!llvm::is_contained(layout.getWarps(), 0U) ||
        llvm::all_of(op->getUsers(), isScratch))
      return;
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
    builder.setInsertionPointAfter(op);
    Value told = builder.passThroughScratch(result, layout);
    for (OpOperand *use : uses)
      use->set(told);
    return;
  }

  LinearLayout layout = builder.layoutOf(op->getOperand(0));
  if (auto conversion = dyn_cast<ConvertLayoutOp>(op)) {
    if (convertsByShuffles(layout, builder.layoutOf(conversion)))
      return;
    results = {
        builder.convert(conversion.getSource(), builder.layoutOf(conversion))};
  } else if (layout.getWarpBits() &
             getDimensionBits(getTileShape(op->getOperand(0).getType()),
                              getAxis(op))) {
    results = isa<ReduceOp>(op) ? expandReduction(cast<ReduceOp>(op), builder)
                                : expandScan(cast<ScanOp>(op), builder);
  } else {
    return;
  }
  op->replaceAllUsesWith(results);
  op->erase();
}

static void expandCollectives(FuncOp kernel) {
  SmallVector<Operation *> ops;
  kernel.walk([&](Operation *op) {
    if (isa<AssertOp, AccessOp, ConvertLayoutOp, ReduceOp, ScanOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : ops)
    expand(op, kernel.getNumWarps());
}

namespace {
struct ExpandCollectives
    : kernel::impl::ExpandCollectivesPassBase<ExpandCollectives> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    expandCollectives(kernel);
    return success();
  }
};
} // namespace
