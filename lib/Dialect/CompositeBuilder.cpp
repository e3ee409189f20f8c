//===- CompositeBuilder.cpp - Building shapes and casts tersely -----------===//

#include "kernel/Dialect/Composites.h"

using namespace mlir;
using namespace mlir::kernel;

static Type dropAxis(Type tile, unsigned axis) {
  SmallVector<int64_t> shape(getTileShape(tile));
  shape.erase(shape.begin() + axis);
  Type element = getElementTypeOrSelf(tile);
  return shape.empty() ? element : RankedTensorType::get(shape, element);
}

Value CompositeBuilder::reshape(Value tile, ArrayRef<int64_t> shape) {
  auto type = RankedTensorType::get(shape, getElementTypeOrSelf(tile));
  if (!isTile(tile.getType()))
    return spread(tile, type);
  return createOrFold<ReshapeOp>(type, tile);
}

Value CompositeBuilder::broadcast(Value tile, ArrayRef<int64_t> shape) {
  auto type = RankedTensorType::get(shape, getElementTypeOrSelf(tile));
  return createOrFold<BroadcastOp>(type, tile);
}

Value CompositeBuilder::slice(Value tile, unsigned axis, int64_t position) {
  return SliceOp::create(*this, dropAxis(tile.getType(), axis), tile, axis,
                         position);
}

Value CompositeBuilder::stack(ArrayRef<Value> tiles, unsigned axis) {
  SmallVector<int64_t> shape(getTileShape(tiles.front().getType()));
  shape.insert(shape.begin() + axis, int64_t(tiles.size()));
  if (tiles.size() == 1)
    return reshape(tiles.front(), shape);
  Value first = stack(tiles.take_front(tiles.size() / 2), axis);
  Value second = stack(tiles.drop_front(tiles.size() / 2), axis);
  return ConcatOp::create(
      *this, RankedTensorType::get(shape, getElementTypeOrSelf(first)), first,
      second, axis);
}

Value CompositeBuilder::reduce(CombineKind kind, Value tile, unsigned axis) {
  return ReduceOp::create(*this, dropAxis(tile.getType(), axis), tile,
                          CombineKindAttr::get(getContext(), kind), axis)
      .getResult(0);
}

Value CompositeBuilder::getPositions(ArrayRef<int64_t> shape, unsigned axis) {
  SmallVector<int64_t> line(shape.size(), 1);
  line[axis] = shape[axis];
  return broadcast(iota(RankedTensorType::get(line, getI32Type())), shape);
}

Value CompositeBuilder::getBits(Value value) {
  return bitcast(
      value,
      getIntegerType(getElementTypeOrSelf(value).getIntOrFloatBitWidth()));
}

Value CompositeBuilder::resizeUnsigned(Value value, unsigned bits) {
  if (getElementTypeOrSelf(value).getIntOrFloatBitWidth() >= bits)
    return resize(value, bits);
  return arith::ExtUIOp::create(
      *this, getLike(value.getType(), getIntegerType(bits)), value);
}

Value CompositeBuilder::bitcast(Value value, Type element) {
  Type type = getLike(value.getType(), element);
  return type == value.getType() ? value
                                 : arith::BitcastOp::create(*this, type, value);
}

Value CompositeBuilder::convertFloats(Value value, Type element) {
  Type own = getElementTypeOrSelf(value);
  unsigned from = own.getIntOrFloatBitWidth(),
           to = element.getIntOrFloatBitWidth();
  if (own == element)
    return value;
  if (from < 32 && to < 32)
    return convertFloats(convertFloats(value, getF32Type()), element);
  Type type = getLike(value.getType(), element);
  if (from < to)
    return arith::ExtFOp::create(*this, type, value);
  return arith::TruncFOp::create(*this, type, value);
}

Value CompositeBuilder::floatConstant(Type type, double value) {
  TypedAttr attribute = getFloatAttr(getElementTypeOrSelf(type), value);
  if (auto tile = dyn_cast<RankedTensorType>(type))
    attribute = DenseElementsAttr::get(tile, attribute);
  return arith::ConstantOp::create(*this, attribute);
}
