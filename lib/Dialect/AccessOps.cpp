//===- AccessOps.cpp - Loads, stores and atomics --------------------------===//

#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/KernelOps.h"

using namespace mlir;
using namespace mlir::kernel;

static LogicalResult verifyAccess(AccessOp access) {
  if (!llvm::isPowerOf2_64(access.getVector().value_or(1)))
    return access.emitOpError("'vector' must be a power of two");
  return success();
}

void LoadOp::build(OpBuilder &builder, OperationState &state, Value pointer,
                   Value mask, Value other) {
  build(builder, state, getPointeeLike(pointer.getType()), pointer, mask, other,
        CacheHintAttr(), UnitAttr(), UnitAttr(), IntegerAttr());
}

LogicalResult LoadOp::verify() { return verifyAccess(*this); }

void StoreOp::build(OpBuilder &builder, OperationState &state, Value pointer,
                    Value value, Value mask) {
  build(builder, state, pointer, value, mask, CacheHintAttr(), UnitAttr(),
        UnitAttr(), UnitAttr(), IntegerAttr());
}

LogicalResult StoreOp::verify() { return verifyAccess(*this); }

static bool isSupported(AtomicKind kind, Type element) {
  if (element.isInteger(32) || element.isInteger(64))
    return true;
  using enum AtomicKind;
  if (element.isInteger(16))
    return kind == CompareAndSwap;
  return element.isFloat() && !element.isFloat(8) &&
         (llvm::is_contained({Add, Max, Min, CompareAndSwap}, kind) ||
          (kind == Exchange && !element.isFloat(16)));
}

static LogicalResult verifyKind(Operation *op, AtomicKind kind, Type values) {
  Type element = getElementTypeOrSelf(values);
  if (isSupported(kind, element))
    return success();
  return report(op->getLoc(), Tag::Unsupported,
                "there is no atomic " + stringifyAtomicKind(kind) + " of " +
                    spell(element) + "; use a 32- or 64-bit type");
}

LogicalResult AtomicOp::verify() {
  if ((getKind() == AtomicKind::CompareAndSwap) != bool(getExpected()))
    return emitOpError("'cas', and no other kind, takes an 'expected' value");
  return failure(failed(verifyKind(*this, getKind(), getType())) ||
                 failed(verifyAccess(*this)));
}

LogicalResult DescriptorAtomicOp::verify() {
  if (getKind() == AtomicKind::CompareAndSwap)
    return emitOpError("cannot be a 'cas'");
  return failure(failed(verifyBox(*this, getBuffer().getType(), getOrigin(),
                                  getValue().getType())) ||
                 failed(verifyKind(*this, getKind(), getValue().getType())));
}
