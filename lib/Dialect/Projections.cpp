//===- Projections.cpp - Where a change of shape takes each element -------===//

#include "kernel/Dialect/Forms.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;

LinearMap mlir::kernel::getProjection(Operation *op) {
  ArrayRef<int64_t> shape = getTileShape(op->getOperand(0).getType());
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return getTransposition(shape, transpose.getPermutation());
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return getReduction(shape, reduce.getAxis());
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return getBroadcastSources(shape, broadcast.getType().getShape());
  return LinearMap::identity(llvm::Log2_64(ShapedType::getNumElements(shape)));
}

LinearMap mlir::kernel::getOperandElements(Operation *op) {
  unsigned bits = llvm::Log2_64(getElementCount(op->getResult(0).getType()));
  if (isa<BroadcastOp>(op))
    return getProjection(op);
  if (isa<TransposeOp>(op))
    return getProjection(op).invert(bits).value_or(LinearMap());
  return LinearMap::identity(bits);
}

LinearLayout mlir::kernel::projectLayout(Operation *op,
                                         const LinearLayout &layout) {
  LinearMap map = getProjection(op);
  return layout.project(map, std::popcount(map.getReachedBits()));
}
