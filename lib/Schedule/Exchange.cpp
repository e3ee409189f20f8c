//===- Exchange.cpp - Moving tiles between warps --------------------------===//

#include "Exchange.h"

#include "LayoutCosts.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Dialect/SchedOps.h"
#include "kernel/Layout/Swizzle.h"

#include "mlir/IR/IRMapping.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;

RankedTensorType Exchange::getTile(ArrayRef<int64_t> shape, Type element,
                                   const LinearLayout &layout) const {
  return withLayout(RankedTensorType::get(shape, element), layout);
}

Value Exchange::reshape(Value tile, ArrayRef<int64_t> shape) {
  if (getTileShape(tile.getType()) == shape)
    return tile;
  return ReshapeOp::create(
      *this, getTile(shape, getElementTypeOrSelf(tile), layoutOf(tile)), tile);
}

Value Exchange::getField(Type like, uint32_t bits) {
  if (!bits)
    return constant(getLike(like, getI32Type()), 0);
  return apply<arith::ShRUIOp>(apply<arith::AndIOp>(iota(like), bits),
                               std::countr_zero(bits));
}

Value Exchange::getNumberWithout(Type like, uint32_t dropped) {
  if (!dropped)
    return iota(like);
  uint32_t below = lowestOne(dropped) - 1;
  uint32_t above = (getElementCount(like) - 1) & ~dropped & ~below;
  Value high = apply<arith::MulIOp>(getField(like, above), below + 1);
  return apply<arith::AddIOp>(high, getField(like, below));
}

Value Exchange::allocate(int64_t count, Type element,
                         ArrayRef<uint32_t> swizzle) {
  return LocalAllocOp::create(
      *this, SharedType::get(getContext(), {count}, element, swizzle),
      getStringAttr(maker.stripDialect() + "_scratch"), IntegerAttr(),
      /*scratch=*/true);
}

void Exchange::store(Value buffer, Value index, Value value, Value mask) {
  StoreOp::create(*this, pointer(buffer, index, index.getType()), value, mask);
}

Value Exchange::load(Value buffer, Value index, Value mask, Value other) {
  return LoadOp::create(*this, pointer(buffer, index, index.getType()), mask,
                        other);
}

/// Where a small tile is stored once and each thread loads much of it, only the
/// loads matter. They then get whole vectors, side by side across the lanes.
static std::optional<LinearMap> arrangeForLoads(const LinearLayout &stored,
                                                const LinearLayout &loaded,
                                                unsigned elementBytes) {
  constexpr unsigned mostBytes = 1024, fewestRepeats = 4;
  unsigned tileBits = loaded.getTileBits();
  if (elementBytes << tileBits > mostBytes ||
      loaded.getRegisterCount() < fewestRepeats * stored.getRegisterCount())
    return std::nullopt;
  SetVector<uint32_t> order;
  for (uint32_t bits : {stored.getRegisterBits(), ~0U})
    for (uint32_t bit : splitBits(loaded.getRegisterBits() & bits))
      if (elementBytes << order.size() < widestVectorBytes)
        order.insert(bit);
  order.insert_range(splitBits(loaded.getLaneBits()));
  order.insert_range(splitBits(lowOnes(tileBits)));
  return LinearMap(order.getArrayRef()).invert(tileBits);
}

Value Exchange::passThroughScratch(Value value, const LinearLayout &layout) {
  Type from = value.getType(), element = getElementTypeOrSelf(from);
  Type to = isTile(from) ? getTile(getTileShape(from), element, layout) : from;
  unsigned bytes = getElementBytes(element);
  LinearMap swizzle =
      arrangeForLoads(layoutOf(value), layout, bytes)
          .value_or(chooseSwizzle(
              gatherFragments(layoutOf(value), layout, bytes),
              gatherFragments(layout, layoutOf(value), bytes), bytes));
  bool isPlain = swizzle == LinearMap::identity(layout.getTileBits());
  Value buffer = allocate(getElementCount(from), element,
                          isPlain ? ArrayRef<uint32_t>() : swizzle.getBases());
  store(buffer, iota(from), value);
  return load(buffer, iota(to));
}

/// Halves the tile along a bit that its registers hold. Zeroing one half and
/// merging the two picks the other, and folds to nothing in each thread.
Value Exchange::convertInHalves(Value tile, const LinearLayout &layout) {
  uint32_t held = layoutOf(tile).getRegisterBits();
  uint32_t heldInBoth = held & layout.getRegisterBits();
  int64_t inner = std::bit_floor(heldInBoth ? heldInBoth : held);
  int64_t outer = getElementCount(tile.getType()) / inner / 2;
  SmallVector<int64_t> shape = {outer, 2, inner};
  auto project = [&](const LinearLayout &whole) {
    return whole.project(getReduction(shape, 1), whole.getTileBits() - 1);
  };
  auto castTo = [&](Type element, Value value) {
    return createOrFold<arith::BitcastOp>(getLike(value.getType(), element),
                                          value);
  };
  auto choose = [&](Value first, Value second) -> Value {
    Value isFirst =
        compare(arith::CmpIPredicate::eq, getField(first.getType(), inner), 0);
    return arith::SelectOp::create(*this, isFirst, first, second);
  };

  Type element = getElementTypeOrSelf(tile);
  Type integer = getIntegerType(element.getIntOrFloatBitWidth());
  auto move = [&](Value kept) -> Value {
    auto half = ReduceOp::create(
        *this, getTile({outer, inner}, integer, project(layoutOf(tile))), kept,
        CombineKindAttr::get(getContext(), CombineKind::Or), 1);
    Value moved = convert(half.getResult(0), project(layout));
    return BroadcastOp::create(*this, getTile(shape, integer, layout),
                               reshape(moved, {outer, 1, inner}));
  };
  Value bits = castTo(integer, reshape(tile, shape));
  Value zeros = zero(bits.getType());
  Value first = move(choose(bits, zeros));
  Value second = move(choose(zeros, bits));
  return reshape(castTo(element, choose(first, second)),
                 getTileShape(tile.getType()));
}

Value Exchange::convert(Value tile, const LinearLayout &layout) {
  // A larger tile goes in rounds, whose scratch can have the same bytes.
  constexpr int64_t mostScratchBytes = 64 << 10;
  Type type = tile.getType();
  if (convertsByShuffles(layoutOf(tile), layout))
    return createOrFold<ConvertLayoutOp>(
        getTile(getTileShape(type), getElementTypeOrSelf(type), layout), tile);
  if (getElementCount(type) * getElementBytes(type) > mostScratchBytes)
    return convertInHalves(tile, layout);
  return passThroughScratch(tile, layout);
}

Operation *Exchange::combineLike(Operation *model, ValueRange inputs,
                                 unsigned axis, bool scans) {
  std::optional<CombineKind> kind = getCombineKind(model);
  auto attribute = kind ? CombineKindAttr::get(getContext(), *kind) : nullptr;
  Operation *op = nullptr;
  if (scans) {
    op = ScanOp::create(*this, inputs.getTypes(), inputs, attribute, axis,
                        /*exclusive=*/false, cast<ScanOp>(model).getReverse());
  } else {
    SmallVector<int64_t> shape(getTileShape(inputs[0].getType()));
    LinearMap map = getReduction(shape, axis);
    LinearLayout layout =
        layoutOf(inputs[0]).project(map, std::popcount(map.getReachedBits()));
    shape.erase(shape.begin() + axis);
    SmallVector<Type> types;
    for (Value input : inputs) {
      Type element = getElementTypeOrSelf(input);
      types.push_back(shape.empty() ? element
                                    : getTile(shape, element, layout));
    }
    op = ReduceOp::create(*this, types, inputs, attribute, axis);
  }
  IRMapping none;
  model->getRegion(0).cloneInto(&op->getRegion(0), none);
  return op;
}

LinearLayout Exchange::extendWithinWarps(const LinearLayout &layout,
                                         const LinearMap &map) {
  SmallVector<uint32_t> threads(layout.extend(map).getThreads().getBases());
  for (uint32_t &basis : llvm::drop_begin(threads, laneBits))
    basis &= ~map.getIgnoredBits();
  return {map.getInputBits(), threads};
}
