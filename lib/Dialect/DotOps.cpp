//===- DotOps.cpp - Matrix products ---------------------------------------===//

#include "kernel/Dialect/Products.h"

using namespace mlir;
using namespace mlir::kernel;

/// Null if there is no such product.
static Type getSumType(Type a, Type b) {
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

static LogicalResult verifyProduct(Operation *op) {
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
  Product product(op);
  if (product.b.depth != product.k)
    return op->emitOpError() << "K is " << product.k << " in 'a' but "
                             << product.b.depth << " in 'b'";
  if (getTileShape(product.c.getType()) != ArrayRef({product.m, product.n}))
    return op->emitOpError() << "the result must be " << product.m << " x "
                             << product.n << ", not " << product.c.getType();
  Type a = product.a.getElementType(), b = product.b.getElementType();
  Type sum = getSumType(a, b);
  if (!sum)
    return op->emitOpError() << "cannot multiply " << a << " by " << b;
  if (sum != getElementTypeOrSelf(product.c))
    return op->emitOpError() << "products of " << a << " are summed in " << sum
                             << ", not " << getElementTypeOrSelf(product.c);
  return success();
}

LogicalResult DotOp::verify() {
  if (getTf32() && !getA().getType().getElementType().isF32())
    return emitOpError("'tf32' needs f32 operands");
  return verifyProduct(*this);
}

LogicalResult AsyncDotOp::verify() { return verifyProduct(*this); }
