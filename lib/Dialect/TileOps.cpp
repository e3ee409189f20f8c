//===- TileOps.cpp - Making tiles and changing their shape ----------------===//

#include "kernel/Dialect/SchedOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::kernel;

/// It saturates, and what is that large is left for the limit on a tile's size.
static uint64_t countElements(RankedTensorType tile) {
  uint64_t count = 1;
  for (uint64_t extent : tile.getShape())
    count = llvm::SaturatingMultiply(count, extent);
  return count;
}

LogicalResult IotaOp::verify() {
  Type element = getType().getElementType();
  if (!isIndices(element))
    return emitOpError() << "makes integers of 8 to 64 bits, not " << element;
  unsigned bits = llvm::Log2_64_Ceil(countElements(getType()));
  // Anything past 31 bits is left for the limit on a tile's size.
  if (bits >= element.getIntOrFloatBitWidth() && bits < 32)
    return emitOpError() << "has numbers too large for " << element;
  return success();
}

OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (!isa_and_nonnull<IntegerAttr, FloatAttr>(adaptor.getSource()))
    return {};
  return DenseElementsAttr::get(getType(), adaptor.getSource());
}

/// Rearranging a constant whose elements are all alike only changes its type.
static OpFoldResult foldUniform(Attribute source, RankedTensorType type) {
  auto uniform = dyn_cast_or_null<SplatElementsAttr>(source);
  return uniform ? uniform.resizeSplat(type) : OpFoldResult();
}

LogicalResult ReshapeOp::verify() {
  if (countElements(getSource().getType()) != countElements(getType()))
    return emitOpError("must keep the number of elements");
  return success();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (getSource().getType() == getType())
    return getSource();
  if (auto inner = getSource().getDefiningOp<ReshapeOp>()) {
    if (inner.getSource().getType() == getType())
      return inner.getSource();
    getSourceMutable().assign(inner.getSource());
    return getResult();
  }
  return foldUniform(adaptor.getSource(), getType());
}

LogicalResult BroadcastOp::verify() {
  ArrayRef<int64_t> from = getSource().getType().getShape();
  ArrayRef<int64_t> to = getType().getShape();
  if (from.size() != to.size())
    return emitOpError("must keep the rank; reshape first");
  for (auto [dimension, before, after] : llvm::enumerate(from, to))
    if (before != after && before != 1)
      return emitOpError() << "cannot take dimension " << dimension << " from "
                           << before << " to " << after;
  return success();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  if (getSource().getType() == getType())
    return getSource();
  return foldUniform(adaptor.getSource(), getType());
}

LogicalResult TransposeOp::verify() {
  ArrayRef<int64_t> from = getSource().getType().getShape();
  if (getPermutation().size() != from.size() ||
      !isPermutationVector(getPermutation()))
    return emitOpError("must name each dimension once");
  if (ArrayRef<int64_t>(applyPermutation(from, getPermutation())) !=
      getType().getShape())
    return emitOpError("the result must have the permuted shape");
  return success();
}

OpFoldResult TransposeOp::fold(FoldAdaptor adaptor) {
  if (isIdentityPermutation(getPermutation()))
    return getSource();
  return foldUniform(adaptor.getSource(), getType());
}

LogicalResult ConvertLayoutOp::verify() {
  if (getSource().getType().getShape() != getType().getShape())
    return emitOpError("must keep the shape");
  return success();
}

OpFoldResult ConvertLayoutOp::fold(FoldAdaptor) {
  return getSource().getType() == getType() ? getSource() : OpFoldResult();
}
