//===- VaryingBits.cpp - Which elements of a tile are alike ---------------===//

#include "kernel/Analysis/VaryingBits.h"

#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Dialect/Aliasing.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Effects.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;

static uint32_t getAllBits(Value tile) {
  return getElementCount(tile.getType()) - 1;
}

static uint32_t findBits(Value tile, SymbolicValues &values) {
  if (!tile || tile.getDefiningOp<SplatOp>())
    return 0;
  if (SplatElementsAttr same; matchPattern(tile, m_Constant(&same)))
    return 0;
  if (!getElementTypeOrSelf(tile).isInteger())
    return getAllBits(tile);
  return values.get(tile, getBitwiseElement(tile.getType(), values))
      ->elementBits;
}

/// `other` counts even without a mask, since a guard may yet add one.
static uint32_t findLoadedBits(LoadOp load, SymbolicValues &values) {
  uint32_t all = getAllBits(load);
  Value root = getRoot(getBuffer(load));
  if (!all || load.getIsVolatile() || !isa<MemRefType>(root.getType()))
    return all;
  uint32_t bits = 0;
  for (Value index : getIndices(load))
    bits |= findBits(index, values);
  for (Value part : {load.getMask(), load.getOther()})
    if (bits != all)
      bits |= findBits(part, values);
  return bits == all || mayOverlap(root) || isWritten(root) ? all : bits;
}

uint32_t mlir::kernel::findVaryingBits(Operation *op, SymbolicValues &values) {
  if (auto guard = dyn_cast<GuardOp>(op))
    return findBits(guard.getPasses(), values);
  if (auto load = dyn_cast<LoadOp>(op))
    return findLoadedBits(load, values);
  return op->getNumResults() == 1 ? findBits(op->getResult(0), values) : ~0U;
}
