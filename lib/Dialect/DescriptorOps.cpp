//===- DescriptorOps.cpp - Whole boxes of a global buffer -----------------===//

#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/TileBuilder.h"

using namespace mlir;
using namespace mlir::kernel;

LogicalResult mlir::kernel::verifyBox(Operation *op, MemRefType buffer,
                                      ValueRange origin, RankedTensorType box) {
  if (box.getRank() != buffer.getRank() ||
      std::cmp_not_equal(origin.size(), buffer.getRank()))
    return op->emitOpError() << "the box and its origin must have the "
                                "buffer's rank, which is "
                             << buffer.getRank();
  if (box.getElementType() != buffer.getElementType())
    return op->emitOpError("the box must hold the buffer's element type");
  return success();
}

LogicalResult DescriptorLoadOp::verify() {
  return verifyBox(*this, getBuffer().getType(), getOrigin(), getType());
}

LogicalResult DescriptorStoreOp::verify() {
  return verifyBox(*this, getBuffer().getType(), getOrigin(),
                   getValue().getType());
}

Operation *mlir::kernel::expandDescriptorAccess(Operation *op) {
  using enum arith::CmpIPredicate;
  TileBuilder builder(op);
  auto store = dyn_cast<DescriptorStoreOp>(op);
  Value buffer = op->getOperand(0);
  Type box = store ? store.getValue().getType() : op->getResult(0).getType();
  ArrayRef<int64_t> shape = getTileShape(box);
  auto spread = [&](Value line) {
    return builder.createOrFold<BroadcastOp>(
        getLike(box, getElementTypeOrSelf(line)), line);
  };

  SmallVector<Value> indices;
  Value mask;
  for (auto [dimension, length] : llvm::enumerate(shape)) {
    SmallVector<int64_t> line(shape.size(), 1);
    line[dimension] = length;
    // An index that wraps is negative, and was past every extent.
    Value index = builder.apply<arith::AddIOp>(
        builder.iota(RankedTensorType::get(line, builder.getI32Type())),
        op->getOperand(1 + dimension));
    Value extent = builder.extent(buffer, dimension);
    if (auto widened = extent.getDefiningOp<arith::ExtSIOp>())
      extent = widened.getIn();
    Value isInside =
        builder.both(builder.compare(sge, index, 0),
                     builder.compare(slt, index, builder.resize(extent, 32)));
    indices.push_back(spread(index));
    mask = builder.both(mask, spread(isInside));
  }
  Value pointers = builder.pointer(buffer, indices, box);
  Operation *access = nullptr;
  if (store) {
    auto masked = StoreOp::create(builder, pointers, store.getValue(), mask);
    masked.setCache(store.getCache());
    masked.setUnordered(store.getUnordered());
    access = masked;
  } else {
    access = LoadOp::create(builder, pointers, mask);
  }
  op->replaceAllUsesWith(access);
  op->erase();
  return access;
}
