//===- BufferOps.cpp - Buffers and pointers into them ---------------------===//

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/KernelOps.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;

LogicalResult LocalAllocOp::verify() {
  if (getOffset().value_or(0) > (1U << 30))
    return emitOpError("the offset must be from 0 to 2^30");
  return success();
}

static LogicalResult verifyOperandCount(Operation *op, StringRef what,
                                        ArrayRef<int64_t> measures,
                                        ValueRange operands) {
  size_t dynamic = llvm::count_if(measures, ShapedType::isDynamic);
  if (operands.size() != dynamic)
    return op->emitOpError()
           << "the result has " << dynamic << " dynamic " << what << ", but "
           << operands.size() << " are given";
  return success();
}

LogicalResult WorkspaceOp::verify() {
  if (!isRowMajor(getType()))
    return emitOpError("must be row-major");
  return verifyOperandCount(*this, "extents", getType().getShape(),
                            getExtents());
}

LogicalResult ViewOp::verify() {
  Type source = getSource().getType();
  if (isa<SharedType>(source) != isa<SharedType>(getType()))
    return emitOpError("cannot change the memory space");
  if (getPeer() && !isa<SharedType>(source))
    return emitOpError("only a shared buffer has a copy in each peer");
  if (!isRowMajor(source))
    return emitOpError("the source must be row-major");
  uint64_t align = getAlign().value_or(1);
  if (!llvm::isPowerOf2_64(align) || align > (1U << 30))
    return emitOpError("'align' must be a power of two up to 2^30");
  SmallVector<int64_t> strides;
  if (!isRowMajor(getType()))
    strides = getBufferStrides(getType());
  if (failed(verifyOperandCount(*this, "extents", getBufferShape(getType()),
                                getExtents())))
    return failure();
  return verifyOperandCount(*this, "strides", strides, getStrides());
}

static LogicalResult verifyPointer(Operation *op, Space space) {
  Type buffer = op->getOperand(0).getType();
  TypeRange indices(op->getOperands().drop_front());
  size_t rank = getBufferShape(buffer).size();
  if (indices.size() != rank)
    return op->emitOpError() << "a buffer of rank " << rank << " takes " << rank
                             << " indices, not " << indices.size();
  Type result = op->getResult(0).getType();
  auto pointer = cast<PointerType>(getElementTypeOrSelf(result));
  if (pointer.getPointee() != getBufferElement(buffer) ||
      pointer.getSpace() != space)
    return op->emitOpError("the result must point to the buffer's elements");
  bool anyTile = false;
  for (Type index : indices) {
    if (!isTile(index))
      continue;
    anyTile = true;
    if (getLike(index, pointer) != result)
      return op->emitOpError(
          "tile indices must have one shape; broadcast them");
  }
  if (!anyTile && isTile(result))
    return op->emitOpError("scalar indices give one pointer; splat it");
  return success();
}

LogicalResult GlobalPtrOp::verify() {
  return verifyPointer(*this, Space::Global);
}

LogicalResult LocalPtrOp::verify() {
  return verifyPointer(*this, Space::Shared);
}

LogicalResult AddPtrOp::verify() {
  Type offset = getOffset().getType();
  if (isTile(offset) && getBooleansLike(offset) != getBooleansLike(getType()))
    return emitOpError("the offset must be a scalar or have the pointers' "
                       "shape; splat or broadcast the pointers first");
  return success();
}

OpFoldResult AddPtrOp::fold(FoldAdaptor adaptor) {
  return matchPattern(adaptor.getOffset(), m_Zero()) ? getPointer()
                                                     : OpFoldResult();
}
