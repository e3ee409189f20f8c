//===- ExpandScan.cpp - A scan whose axis spans warps ---------------------===//
//
// The axis is cut into segments, each within one warp. Warps scan their
// segments and publish the totals; each element then takes in the carry, the
// combination of the totals of the segments before its own.
//
//===----------------------------------------------------------------------===//

#include "Exchange.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Dialect/SchedOps.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

namespace {
/// Tiles are seen as [outer, segments, length, inner].
class ScanExpander {
public:
  ScanExpander(ScanOp scan, Exchange &builder) : scan(scan), builder(builder) {
    Value input = scan.getInputs()[0];
    ArrayRef<int64_t> shape = getTileShape(input.getType());
    layout = builder.layoutOf(input);
    uint32_t warps =
        layout.getWarpBits() & getDimensionBits(shape, scan.getAxis());
    outer = ShapedType::getNumElements(shape.take_front(scan.getAxis()));
    inner = ShapedType::getNumElements(shape.drop_front(scan.getAxis() + 1));
    length = lowestOne(warps) / inner;
    segments = shape[scan.getAxis()] / length;
    carryLayout =
        layout.project(getReduction({outer, segments, length, inner}, 2),
                       llvm::Log2_64(outer * segments * inner));
  }

  SmallVector<Value> run();

private:
  /// A tile of i32 with one element for each segment.
  Type getPerSegment(const LinearLayout &in) {
    return builder.getTile({outer, segments, inner}, builder.getI32Type(), in);
  }
  SmallVector<Value> publish(ValueRange tiles, Value index, Value mask);
  Value sumEarlierTotals(Value totals);
  SmallVector<Value> scanTotals(ValueRange totals);
  Value hasCarry(Type like, int64_t pitch) {
    return builder.compare(ne, builder.getField(like, (segments - 1) * pitch),
                           scan.getReverse() ? segments - 1 : 0);
  }

  ScanOp scan;
  Exchange &builder;
  LinearLayout layout, carryLayout;
  int64_t outer, segments, length, inner;
};
} // namespace

SmallVector<Value> ScanExpander::publish(ValueRange tiles, Value index,
                                         Value mask) {
  return llvm::map_to_vector(tiles, [&](Value tile) {
    Value buffer =
        builder.allocate(outer * segments * inner, getElementTypeOrSelf(tile));
    builder.store(buffer, index, tile, mask);
    return buffer;
  });
}

/// Where the totals are few, each warp loads those before its segment across
/// its lanes and reduces them, which needs no second barrier. Null otherwise.
Value ScanExpander::sumEarlierTotals(Value totals) {
  SmallVector<int64_t> shape = {outer, segments, segments, inner};
  std::optional<CombineKind> kind = scan.getKind();
  if (!kind || segments > warpSize)
    return {};
  LinearLayout pairs =
      Exchange::extendWithinWarps(carryLayout, getReduction(shape, 2));
  constexpr unsigned mostLoads = 4;
  if (pairs.getRegisterCount() > mostLoads)
    return {};
  Type element = getElementTypeOrSelf(scan.getType(0));
  RankedTensorType tile = builder.getTile(shape, element, pairs);
  uint32_t own = getDimensionBits(shape, 1);
  Value mine = builder.getField(tile, own);
  Value isEarlier =
      builder.compare(scan.getReverse() ? sgt : slt,
                      builder.getField(tile, getDimensionBits(shape, 2)), mine);
  Value identity = arith::ConstantOp::create(
      builder, DenseElementsAttr::get(tile, getIdentity(*kind, element)));
  Value earlier = builder.load(totals, builder.getNumberWithout(tile, own),
                               isEarlier, identity);
  return builder.combineLike(scan, earlier, 2, /*scans=*/false)->getResult(0);
}

/// Scans the totals within a warp, and publishes them again for each segment to
/// read the one before it.
SmallVector<Value> ScanExpander::scanTotals(ValueRange totals) {
  uint32_t axis = (segments - 1) * inner, all = outer * segments * inner - 1;
  SmallVector<uint32_t> threads(ArrayRef(splitBits(axis)).take_back(laneBits));
  llvm::append_range(threads, splitBits(all & ~axis));
  threads.resize(layout.getThreads().getInputBits());
  Value index =
      builder.iota(getPerSegment({carryLayout.getTileBits(), threads}));
  auto loaded = llvm::map_to_vector(
      totals, [&](Value buffer) { return builder.load(buffer, index); });
  SmallVector<Value> scanned = publish(
      builder.combineLike(scan, loaded, 1, /*scans=*/true)->getResults(), index,
      Value());

  Type carries = getPerSegment(carryLayout);
  Value previous = builder.apply<arith::AddIOp>(
      builder.iota(carries), scan.getReverse() ? inner : -inner);
  Value exists = hasCarry(carries, inner);
  return llvm::map_to_vector(scanned, [&](Value buffer) {
    return builder.load(buffer, previous, exists);
  });
}

SmallVector<Value> ScanExpander::run() {
  SmallVector<int64_t> shape = {outer, segments, length, inner};
  auto inputs = llvm::map_to_vector(scan.getInputs(), [&](Value input) {
    return builder.reshape(input, shape);
  });
  auto local =
      cast<ScanOp>(builder.combineLike(scan, inputs, 2, /*scans=*/true));
  local.setExclusive(scan.getExclusive());
  SmallVector<Value> inclusive(local.getResults());
  if (scan.getExclusive())
    inclusive = buildCombination(builder, scan, inclusive, inputs);

  Type like = inputs[0].getType();
  uint32_t within = getDimensionBits(shape, 2);
  Value isLast = builder.compare(eq, builder.getField(like, within),
                                 scan.getReverse() ? 0 : length - 1);
  SmallVector<Value> totals =
      publish(inclusive, builder.getNumberWithout(like, within), isLast);

  Value sum = sumEarlierTotals(totals[0]);
  SmallVector<Value> carries =
      sum ? SmallVector<Value>{sum} : scanTotals(totals);
  for (auto [carry, input] : llvm::zip(carries, inputs))
    carry = BroadcastOp::create(
        builder, input.getType(),
        builder.reshape(carry, {outer, segments, 1, inner}));
  SmallVector<Value> results =
      buildCombination(builder, scan, carries, local.getResults());
  for (auto [result, own] : llvm::zip(results, local.getResults()))
    result = builder.reshape(
        builder.select(hasCarry(like, length * inner), result, own),
        getTileShape(scan.getType(0)));
  return results;
}

SmallVector<Value> mlir::kernel::expandScan(ScanOp scan, Exchange &builder) {
  SmallVector<Value> results = ScanExpander(scan, builder).run();
  if (std::optional<CombineKind> kind = scan.getKind();
      kind && isIndices(scan.getType(0)))
    results[0] = ExpandedScanOp::create(
        builder, scan.getType(0), results[0], scan.getInputs()[0], *kind,
        scan.getAxis(), scan.getExclusive(), scan.getReverse());
  return results;
}
