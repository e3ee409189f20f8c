//===- Padding.cpp - Keeping the padding of a part from having any effect -===//

#include "Padding.h"

#include "kernel/Dialect/Combiners.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::kernel;

/// The shape of a tile that broadcasts to `part`, and varies along `axis`.
static SmallVector<int64_t> getLineShape(const Part &part, unsigned axis) {
  SmallVector<int64_t> shape(part.size(), 1);
  shape[axis] = part[axis].size;
  return shape;
}

Value PartBuilder::getNumbers(const Part &part, RankedTensorType whole) {
  Value numbers;
  for (auto [axis, segment] : llvm::enumerate(part)) {
    if (whole.getDimSize(axis) == 1)
      continue;
    Value line = IotaOp::create(*this, whole.clone(getLineShape(part, axis)));
    if (segment.isPadded())
      lines[line] = segment.count - 1;
    if (segment.start)
      line = apply<arith::AddIOp>(line, segment.start);
    int64_t pitch =
        ShapedType::getNumElements(whole.getShape().drop_front(axis + 1));
    if (pitch > 1)
      line = apply<arith::MulIOp>(line, pitch);
    line = broadcast(line, getShape(part));
    numbers = numbers ? apply<arith::AddIOp>(numbers, line) : line;
  }
  return numbers;
}

Value PartBuilder::getMask(const Part &part, unsigned axis) {
  if (!part[axis].isPadded())
    return {};
  Value line =
      iota(RankedTensorType::get(getLineShape(part, axis), getI32Type()));
  return broadcast(compare(arith::CmpIPredicate::slt, line, part[axis].count),
                   getShape(part));
}

Value PartBuilder::getMask(const Part &part) {
  Value mask;
  for (unsigned axis = 0; axis < part.size(); ++axis)
    mask = both(mask, getMask(part, axis));
  return mask;
}

/// The same elements, whose padding is computed from coordinates that exist.
/// Proofs take a maximum for any one of its inputs, the padding included, and
/// would otherwise let an argmax of 100 elements be 111.
Value PartBuilder::repeatLastCoordinates(Value tile,
                                         DenseMap<Value, Value> &done) {
  constexpr size_t mostOps = 256;
  Operation *op = tile.getDefiningOp();
  if (!op || !isTile(tile.getType()) || op->getNumResults() != 1 ||
      !getElementTypeOrSelf(tile).isInteger() || done.size() > mostOps ||
      !done.try_emplace(tile, tile).second)
    return done.lookup_or(tile, tile);
  Value result = tile;
  if (auto line = lines.find(tile); line != lines.end()) {
    result = apply<arith::MinSIOp>(tile, line->second);
  } else if (isElementwise(op) ||
             isa<ReshapeOp, BroadcastOp, TransposeOp>(op)) {
    SmallVector<Value> operands;
    for (Value operand : op->getOperands())
      operands.push_back(repeatLastCoordinates(operand, done));
    if (!llvm::equal(operands, op->getOperands())) {
      result = clone(*op)->getResult(0);
      result.getDefiningOp()->setOperands(operands);
    }
  }
  return done[tile] = result;
}

/// With `takesFlags`, the last input says which elements count. Of two elements
/// the combiner then gives the one that does, unless both do.
Operation *PartBuilder::copyCollective(Operation *collective, ValueRange inputs,
                                       bool takesFlags) {
  OperationState state(getLoc(), collective->getName(), inputs, {},
                       collective->getAttrs());
  for (Type input : inputs.getTypes()) {
    SmallVector<int64_t> shape(getTileShape(input));
    if (isa<ReduceOp>(collective))
      shape.erase(shape.begin() + getAxis(collective));
    Type element = getElementTypeOrSelf(input);
    state.addTypes(shape.empty() ? element
                                 : RankedTensorType::get(shape, element));
  }
  Region *combiner = state.addRegion();
  if (!takesFlags) {
    IRMapping values;
    collective->getRegion(0).cloneInto(combiner, values);
    return OpBuilder::create(state);
  }

  state.attributes.erase("kind");
  Block &body = combiner->emplaceBlock();
  for (Value input : llvm::concat<Value>(inputs, inputs))
    body.addArgument(getElementTypeOrSelf(input), getLoc());
  ValueRange left = body.getArguments().take_front(inputs.size());
  ValueRange right = body.getArguments().take_back(inputs.size());
  Operation *copy = OpBuilder::create(state);
  InsertionGuard guard(*this);
  setInsertionPointToStart(&body);
  SmallVector<Value> results =
      buildCombination(*this, collective, left.drop_back(), right.drop_back());
  for (auto [result, a, b] : llvm::zip(results, left, right))
    result = select(left.back(), select(right.back(), result, a), b);
  results.push_back(apply<arith::OrIOp>(left.back(), right.back()));
  YieldOp::create(*this, results);
  return copy;
}

SmallVector<Value> PartBuilder::combine(Operation *collective,
                                        SmallVector<Value> inputs,
                                        const Part &part) {
  unsigned axis = getAxis(collective);
  auto scan = dyn_cast<ScanOp>(collective);
  // A scan from the front meets the padding last.
  if (!part[axis].isPadded() || (scan && !scan.getReverse()))
    return copyCollective(collective, inputs, false)->getResults();

  Value mask = getMask(part, axis), first = inputs.front();
  std::optional<CombineKind> kind = getCombineKind(collective);
  using enum CombineKind;
  // Proofs would take the identity for one of the integers to choose from.
  bool choosesIndex = !(scan && scan.getExclusive()) && kind &&
                      isIndices(first.getType()) &&
                      llvm::is_contained({Max, Min, UMax, UMin}, *kind);
  if (!kind || (choosesIndex && !scan)) {
    DenseMap<Value, Value> done;
    for (Value &input : inputs)
      input = repeatLastCoordinates(input, done);
    inputs.push_back(mask);
    return copyCollective(collective, inputs, true)->getResults().drop_back();
  }

  TypedAttr neutral = getIdentity(*kind, getElementTypeOrSelf(first));
  // A sum of negative zeros is negative.
  if (auto zero = dyn_cast<FloatAttr>(neutral);
      zero && kind == Add && !(scan && scan.getExclusive()))
    neutral = FloatAttr::get(zero.getType(), -zero.getValue());
  Value identity = arith::ConstantOp::create(*this, neutral);
  Value result =
      copyCollective(collective, select(mask, first, identity), false)
          ->getResult(0);
  // An element is among its own inputs, so this only rules out the identity.
  if (choosesIndex)
    return buildCombination(*this, collective, result, first);
  // This changes no count, but proofs would not see that it stays so low.
  auto widened = first.getDefiningOp<arith::ExtUIOp>();
  if (kind == Add && widened && isBooleans(widened.getIn().getType()) &&
      llvm::isIntN(getElementTypeOrSelf(first).getIntOrFloatBitWidth(),
                   part[axis].count))
    result = apply<arith::MinSIOp>(result, part[axis].count);
  return {result};
}
