//===- AccessOps.cpp - Loads, stores and atomics --------------------------===//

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
  if (element.isF16() || element.isBF16())
    return kind == AtomicKind::Add;
  return (element.isF32() || element.isF64()) &&
         llvm::is_contained({AtomicKind::Add, AtomicKind::Max, AtomicKind::Min,
                             AtomicKind::Exchange, AtomicKind::CompareAndSwap},
                            kind);
}

LogicalResult AtomicOp::verify() {
  if ((getKind() == AtomicKind::CompareAndSwap) != bool(getExpected()))
    return emitOpError("'cas', and no other kind, takes an 'expected' value");
  Type element = getElementTypeOrSelf(getType());
  if (!isSupported(getKind(), element))
    return report(getLoc(), Tag::Unsupported,
                  "there is no atomic " + stringifyAtomicKind(getKind()) +
                      " of " + spell(element) + "; use a 32- or 64-bit type");
  return verifyAccess(*this);
}
