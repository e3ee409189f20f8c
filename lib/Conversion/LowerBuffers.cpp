//===- LowerBuffers.cpp - Where each buffer lies --------------------------===//

#include "Lowering.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/PTX.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::kernel;

/// The bytes from the first element to the end of the last.
static Value getSpan(const LoweredBuffer &buffer, int64_t elementBytes,
                     Lowering &lowering) {
  Value elements = lowering.i64(1), hasAny;
  for (auto [extent, stride] : llvm::zip(buffer.extents, buffer.strides)) {
    Value last = lowering.apply<LLVM::MulOp>(
        lowering.apply<LLVM::SubOp>(extent, 1), stride);
    elements = lowering.apply<LLVM::AddOp>(elements, last);
    hasAny = lowering.both(
        hasAny, lowering.compare(LLVM::ICmpPredicate::sgt, extent, 0));
  }
  Value bytes = lowering.apply<LLVM::MulOp>(elements, elementBytes);
  return hasAny ? lowering.select(hasAny, bytes, lowering.i64(0)) : bytes;
}

void mlir::kernel::addBuffer(Value buffer, LoweredBuffer lowered,
                             Lowering &lowering) {
  Type type = buffer.getType();
  ArrayRef<int64_t> shape = getBufferShape(type);
  SmallVector<int64_t> strides = getBufferStrides(type);
  auto widen = [&](Value given) {
    return lowering.resize(lowering.getScalar(given), 64);
  };
  lowered.extents.resize(shape.size());
  lowered.strides.resize(shape.size());
  for (size_t i = shape.size(); i-- > 0;) {
    if (!lowered.extents[i])
      lowered.extents[i] = ShapedType::isStatic(shape[i])
                               ? lowering.i64(shape[i])
                               : widen(getGivenExtent(buffer, i));
    if (ShapedType::isStatic(strides[i]))
      lowered.strides[i] = lowering.i64(strides[i]);
    else if (isRowMajor(type))
      lowered.strides[i] = lowering.apply<LLVM::MulOp>(lowered.strides[i + 1],
                                                       lowered.extents[i + 1]);
    else if (!lowered.strides[i])
      lowered.strides[i] = widen(getGivenStride(buffer, i));
  }
  if (!buffer.getDefiningOp<ViewOp>()) {
    lowered.number = lowering.rootCount++;
    ptx::BeginBufferOp::create(
        lowering, lowered.address,
        getSpan(lowered, getElementBytes(getBufferElement(type)), lowering),
        lowered.number, getBufferName(buffer));
  }
  lowering.buffers[buffer] = std::move(lowered);
}

static Value getSharedMemory(Lowering &lowering) {
  auto memory =
      lowering.symbols.lookup<LLVM::GlobalOp>(ptx::sharedMemorySymbol);
  if (!memory) {
    OpBuilder detached(lowering.getContext());
    memory = LLVM::GlobalOp::create(
        detached, lowering.getLoc(),
        LLVM::LLVMArrayType::get(lowering.getI8Type(), 0),
        /*isConstant=*/false, LLVM::Linkage::External, ptx::sharedMemorySymbol,
        Attribute(), sharedAlignment, ptx::sharedAddressSpace);
    lowering.symbols.insert(
        memory, lowering.symbols.getOp()->getRegion(0).front().begin());
  }
  return LLVM::AddressOfOp::create(lowering, memory);
}

void mlir::kernel::lowerBuffer(Operation *op, Lowering &lowering) {
  Value buffer = op->getResult(0);
  LoweredBuffer lowered = lowering.buffers.lookup(buffer);
  if (auto local = dyn_cast<LocalAllocOp>(op)) {
    lowered.address =
        lowering.advance(getSharedMemory(lowering),
                         lowering.i32(int64_t(local.getOffset().value_or(0))));
  } else if (auto table = dyn_cast<memref::GetGlobalOp>(op)) {
    auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
        op, table.getNameAttr());
    lowered.address = lowering.addTable(
        getBytes(cast<DenseElementsAttr>(global.getInitialValueAttr())));
  } else if (auto view = dyn_cast<ViewOp>(op)) {
    LoweredBuffer source = lowering.buffers.at(view.getSource());
    if (view.getPeer())
      source.address = mapToPeer(source.address, view.getPeer(), lowering);
    Value offset = lowering.apply<LLVM::MulOp>(
        lowering.resize(lowering.getScalar(view.getOffset()),
                        isa<SharedType>(view.getType()) ? 32 : 64),
        getElementBytes(getBufferElement(view.getSource().getType())));
    lowered = {lowering.advance(source.address, offset), {}, {}, source.number};
  }
  addBuffer(buffer, std::move(lowered), lowering);
}
