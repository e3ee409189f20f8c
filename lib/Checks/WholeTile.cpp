//===- WholeTile.cpp - Testing a whole tile by a few of its elements ------===//
//
// A test that is linear in an element's number is at its worst in one corner of
// the tile. If each part of a guard's condition is so, or is the same for every
// element, then the condition at those corners is a scalar that implies it
// everywhere.
//
//===----------------------------------------------------------------------===//

#include "Bounds.h"
#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Dialect/Forms.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// Recomputes single elements of tiles as scalars.
struct ElementReader {
  TileBuilder &builder;
  DenseMap<std::pair<Value, uint32_t>, Value> known =
      DenseMap<std::pair<Value, uint32_t>, Value>();

  /// Null if the tile is not made from scalars and iotas by arithmetic alone.
  Value read(Value tile, uint32_t element) {
    if (!isTile(tile.getType()))
      return tile;
    constexpr size_t mostValues = 256;
    auto [entry, isNew] = known.try_emplace({tile, element});
    if (!isNew || known.size() > mostValues || !tile.getDefiningOp())
      return entry->second;
    Value value = compute(cast<OpResult>(tile), element);
    return known[{tile, element}] = value;
  }

  Value compute(OpResult tile, uint32_t element) {
    Operation *op = tile.getOwner();
    if (isa<IotaOp>(op))
      return builder.constant(getElementTypeOrSelf(tile), element);
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      return arith::ConstantOp::create(
          builder, cast<DenseElementsAttr>(constant.getValue())
                       .getValues<TypedAttr>()[element]);
    if (isa<SplatOp, ReshapeOp, BroadcastOp, TransposeOp>(op))
      return read(op->getOperand(0), getOperandElements(op)(element));
    if (!isElementwise(op))
      return {};
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return read(operand, element);
    });
    if (llvm::is_contained(operands, Value()))
      return {};
    Operation *clone = builder.clone(*op);
    clone->setOperands(operands);
    for (Value result : clone->getResults())
      result.setType(getElementTypeOrSelf(result));
    return clone->getResult(tile.getResultNumber());
  }
};
} // namespace

Value mlir::kernel::testWholeTile(Value condition, TileBuilder &builder,
                                  SymbolicValues &values) {
  std::set<uint32_t> corners;
  Term any =
      values.get(condition, getBitwiseElement(condition.getType(), values));
  for (Term test : getConjuncts(any)) {
    if (!test->elementBits)
      continue;
    if (!test->is(TermNode::Kind::NotNegative))
      return {};
    uint32_t corner = 0;
    for (uint32_t bit : splitBits(test->elementBits)) {
      std::optional<Int> step = getCoefficient(test->operands[0], bit);
      if (!step)
        return {};
      corner |= *step < 0 ? bit : 0;
    }
    corners.insert(corner);
  }
  if (corners.empty())
    corners.insert(0);
  ElementReader reader = {builder};
  Value all;
  for (uint32_t corner : corners) {
    Value one = reader.read(condition, corner);
    if (!one)
      return {};
    all = builder.both(all, one);
  }
  return all;
}
