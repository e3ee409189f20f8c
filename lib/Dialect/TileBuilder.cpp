//===- TileBuilder.cpp - Building arithmetic on tiles tersely -------------===//

#include "kernel/Dialect/TileBuilder.h"

#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

Value TileBuilder::constant(Type type, int64_t value) {
  Type element = getElementTypeOrSelf(type);
  TypedAttr attribute = getIntegerAttr(
      element,
      APInt(64, value, true).sextOrTrunc(element.getIntOrFloatBitWidth()));
  if (auto tile = dyn_cast<RankedTensorType>(type))
    attribute = DenseElementsAttr::get(tile, attribute);
  return arith::ConstantOp::create(*this, attribute);
}

Value TileBuilder::zero(Type type) {
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Value TileBuilder::iota(Type like) {
  if (!isTile(like))
    return constant(getI32Type(), 0);
  return IotaOp::create(*this, getLike(like, getI32Type()));
}

Value TileBuilder::spread(Value value, Type like) {
  if (isTile(value.getType()) || !isTile(like))
    return value;
  return SplatOp::create(*this, getLike(like, value.getType()), value);
}

Value TileBuilder::resize(Value value, unsigned bits) {
  unsigned from = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  Type type = getLike(value.getType(), getIntegerType(bits));
  if (from < bits)
    return arith::ExtSIOp::create(*this, type, value);
  return from > bits ? arith::TruncIOp::create(*this, type, value) : value;
}

Value TileBuilder::compare(arith::CmpIPredicate predicate, Value a, Value b) {
  a = spread(a, b.getType());
  return arith::CmpIOp::create(*this, predicate, a, spread(b, a.getType()));
}

Value TileBuilder::compare(arith::CmpIPredicate predicate, Value a, int64_t b) {
  return compare(predicate, a, constant(a.getType(), b));
}

Value TileBuilder::select(Value condition, Value a, Value b) {
  a = spread(spread(a, b.getType()), condition.getType());
  return arith::SelectOp::create(*this, condition, a, spread(b, a.getType()));
}

Value TileBuilder::both(Value a, Value b) {
  return a && b ? apply<arith::AndIOp>(a, b) : a ? a : b;
}

Value TileBuilder::negate(Value condition) {
  return apply<arith::XOrIOp>(condition, -1);
}

Value TileBuilder::pointer(Value buffer, ValueRange indices, Type like) {
  bool isShared = isa<SharedType>(buffer.getType());
  Type type = PointerType::get(getContext(), getBufferElement(buffer.getType()),
                               isShared ? Space::Shared : Space::Global);
  SmallVector<Value> operands(indices);
  if (!operands.empty() && llvm::none_of(indices.getTypes(), isTile))
    operands.back() = spread(operands.back(), like);
  if (isShared)
    return LocalPtrOp::create(*this, getLike(like, type), buffer, operands);
  return GlobalPtrOp::create(*this, getLike(like, type), buffer, operands);
}

Value TileBuilder::extent(Value buffer, unsigned dimension) {
  int64_t known = getBufferShape(buffer.getType())[dimension];
  if (ShapedType::isStatic(known))
    return constant(getI64Type(), known);
  if (Value given = getGivenExtent(buffer, dimension))
    return resize(given, 64);
  return DimOp::create(*this, getI64Type(), buffer, dimension);
}

Value TileBuilder::stride(Value buffer, unsigned dimension) {
  int64_t known = getBufferStrides(buffer.getType())[dimension];
  if (ShapedType::isStatic(known))
    return constant(getI64Type(), known);
  if (isRowMajor(buffer.getType())) {
    Value inner = stride(buffer, dimension + 1);
    return apply<arith::MulIOp>(inner, extent(buffer, dimension + 1));
  }
  if (Value given = getGivenStride(buffer, dimension))
    return resize(given, 64);
  return StrideOp::create(*this, getI64Type(), buffer, dimension);
}
