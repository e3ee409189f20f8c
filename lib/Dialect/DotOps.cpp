//===- DotOps.cpp - Matmuls -----------------------------------------------===//

#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Matmuls.h"

using namespace mlir;
using namespace mlir::kernel;

/// Null if there is no such matmul.
static Type getAccumulatorType(Type a, Type b) {
  Builder builder(a.getContext());
  if (a.isFloat(8) && b.isFloat(8))
    return builder.getF32Type();
  if (a != b)
    return {};
  if (a.isInteger())
    return a.isInteger(8) ? builder.getI32Type() : Type();
  if (!a.isFloat())
    return {};
  return a.isF64() ? a : builder.getF32Type();
}

static LogicalResult verifyMatmul(Operation *op) {
  for (Value matrix : op->getOperands().take_front(3)) {
    auto buffer = dyn_cast<SharedType>(matrix.getType());
    if (buffer &&
        (buffer.getShape().size() != 1 || buffer.getSwizzle().empty()))
      return op->emitOpError("reads only flat, swizzled buffers in place");
    if (!buffer && getTileShape(matrix.getType()).size() != 2)
      return op->emitOpError()
             << "takes tiles of rank 2, not " << matrix.getType();
    if (!buffer && !isData(matrix.getType()))
      return op->emitOpError("cannot multiply pointers");
  }
  Matmul matmul(op);
  if (matmul.b.inner != matmul.k)
    return op->emitOpError() << "K is " << matmul.k << " in 'a' but "
                             << matmul.b.inner << " in 'b'";
  if (getTileShape(matmul.c.getType()) != ArrayRef({matmul.m, matmul.n}))
    return op->emitOpError() << "the result must be " << matmul.m << " x "
                             << matmul.n << ", not " << matmul.c.getType();
  Type a = matmul.a.getElementType(), b = matmul.b.getElementType();
  Type accumulator = getAccumulatorType(a, b);
  if (!accumulator)
    return op->emitOpError() << "cannot multiply " << a << " by " << b;
  if (accumulator != getElementTypeOrSelf(matmul.c))
    return op->emitOpError()
           << "a matmul of " << a << " accumulates in " << accumulator
           << ", not " << getElementTypeOrSelf(matmul.c);
  return success();
}

LogicalResult DotOp::verify() {
  if (getTf32() && !getA().getType().getElementType().isF32())
    return emitOpError("'tf32' needs f32 operands");
  return verifyMatmul(*this);
}

LogicalResult AsyncDotOp::verify() { return verifyMatmul(*this); }

static LogicalResult verifyBatches(Operation *op, ArrayRef<int64_t> a,
                                   ArrayRef<int64_t> b) {
  Type result = op->getResult(0).getType();
  ArrayRef<int64_t> c = getTileShape(result);
  if (c.size() < 2 || a.size() != c.size() || b.size() != c.size() ||
      a.drop_back(2) != c.drop_back(2) || b.drop_back(2) != c.drop_back(2))
    return op->emitOpError("takes matrices, or batches of one shape");
  int64_t m = a.drop_back().back(), k = b.drop_back().back(), n = b.back();
  if (a.back() != k)
    return op->emitOpError()
           << "K is " << a.back() << " in 'a' but " << k << " in 'b'";
  if (c.take_back(2) != ArrayRef({m, n}))
    return op->emitOpError()
           << "the result must be " << m << " x " << n << ", not " << result;
  return success();
}

LogicalResult MatmulOp::verify() {
  Type a = getElementTypeOrSelf(getA()), b = getElementTypeOrSelf(getB());
  Type wide = getAccumulatorType(a, b), c = getElementTypeOrSelf(getC());
  if (!wide)
    return emitOpError() << "cannot multiply " << a << " by " << b;
  if (wide != c && !(wide.isF32() && c.isF16()))
    return emitOpError() << "a matmul of " << a << " cannot accumulate in "
                         << c;
  return verifyBatches(*this, getA().getType().getShape(),
                       getB().getType().getShape());
}

std::optional<unsigned> ScaledMatmulOp::getPackedAxis(unsigned operand) {
  auto type = cast<RankedTensorType>(getOperand(operand).getType());
  if (!type.getElementType().isInteger(8) || type.getRank() < 2)
    return std::nullopt;
  bool isLast = operand ? getBPacksN() : !getAPacksM();
  return type.getRank() - (isLast ? 1 : 2);
}

SmallVector<int64_t> ScaledMatmulOp::getUnpackedShape(unsigned operand) {
  SmallVector<int64_t> shape(getTileShape(getOperand(operand).getType()));
  if (std::optional<unsigned> axis = getPackedAxis(operand))
    shape[*axis] = 2 * std::min(shape[*axis], INT64_MAX / 2);
  return shape;
}

static LogicalResult verifyScale(ScaledMatmulOp op, Value scale,
                                 SmallVector<int64_t> shape) {
  if (!scale)
    return success();
  Type element = getElementTypeOrSelf(scale);
  if (!element.isInteger(8) && !isa<Float8E4M3FNType>(element))
    return op.emitOpError()
           << "a scale is an i8 or an f8E4M3FN, not " << element;
  ArrayRef<int64_t> groups = getTileShape(scale.getType());
  if (groups.size() != shape.size() ||
      groups.drop_back() != ArrayRef(shape).drop_back() ||
      shape.back() % groups.back())
    return op.emitOpError()
           << scale.getType() << " does not hold the scales of "
           << shape.end()[-2] << " rows or columns of " << shape.back();
  return success();
}

LogicalResult ScaledMatmulOp::verify() {
  for (unsigned operand : {0, 1}) {
    Type element = getElementTypeOrSelf(getOperand(operand));
    if (!element.isInteger(8) && !element.isFloat(8) && !element.isFloat(16))
      return emitOpError() << "cannot multiply " << element;
    if ((operand ? getBPacksN() : getAPacksM()) && !element.isInteger(8))
      return emitOpError() << "only an i8 holds a pair, not " << element;
  }
  if (!getElementTypeOrSelf(getC()).isF32())
    return emitOpError("accumulates in f32");
  SmallVector<int64_t> a = getUnpackedShape(0), b = getUnpackedShape(1);
  if (failed(verifyBatches(*this, a, b)))
    return failure();
  std::swap(b.end()[-1], b.end()[-2]);
  return failure(failed(verifyScale(*this, getAScale(), a)) ||
                 failed(verifyScale(*this, getBScale(), b)));
}
