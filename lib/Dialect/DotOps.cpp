//===- DotOps.cpp - Matmuls -----------------------------------------------===//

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
