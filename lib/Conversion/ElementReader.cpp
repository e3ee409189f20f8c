//===- ElementReader.cpp - One element of a tile, chosen at run time ------===//

#include "ElementReader.h"

#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Forms.h"

using namespace mlir;
using namespace mlir::kernel;

/// Past this, a tile is read from the registers that hold it.
constexpr unsigned deepest = 32;

/// Whether one element of the result of `op` can be computed by itself.
static bool isRecomputed(Operation *op) {
  auto isInteger = [](Type type) {
    return getElementTypeOrSelf(type).isInteger();
  };
  if (isa_and_present<IotaOp, SplatOp, ReshapeOp, BroadcastOp, TransposeOp>(op))
    return true;
  return op && isElementwise(op) && !isa<IntrinsicOp>(op) &&
         llvm::all_of(op->getOperandTypes(), isInteger);
}

/// Each source stays in registers until the report, so a tile with many is
/// better held itself.
ElementReader::Sources ElementReader::findSources(Value tile, unsigned depth) {
  constexpr size_t mostSources = 6;
  if (!isTile(tile.getType()) || llvm::all_equal(lowering.registers.at(tile)))
    return {};
  if (auto found = sources.find(tile); found != sources.end())
    return found->second;
  Sources all;
  bool isHeld = !isRecomputed(tile.getDefiningOp()) || depth >= deepest;
  if (!isHeld)
    for (Value operand : tile.getDefiningOp()->getOperands())
      all.insert_range(findSources(operand, depth + 1));
  if (isHeld || all.size() > mostSources) {
    all.clear();
    all.insert(tile);
  }
  return sources[tile] = all;
}

Value ElementReader::getNumber(const LinearLayout &layout,
                               const LinearMap &map) {
  Value number = lowering.getElement(layout, 0);
  for (auto [bit, basis] : llvm::enumerate(map.getBases())) {
    Value digit = lowering.apply<LLVM::AndOp>(
        lowering.apply<LLVM::LShrOp>(counter, int64_t(bit)), 1);
    number = lowering.apply<LLVM::AddOp>(
        number, lowering.apply<LLVM::MulOp>(digit, basis));
  }
  return number;
}

Value ElementReader::pick(Value tile, const LinearMap &map) {
  LinearLayout own = lowering.layoutOf(tile);
  const Registers &all = lowering.registers.at(tile);
  Registers left;
  for (uint32_t count = 0; count < 1U << map.getInputBits(); ++count)
    left.push_back(all[own.findRegister(map(count))]);
  for (int64_t bit = 1; left.size() > 1; bit *= 2) {
    Value isSet = lowering.compare(
        LLVM::ICmpPredicate::ne, lowering.apply<LLVM::AndOp>(counter, bit), 0);
    DenseMap<std::pair<Value, Value>, Value> chosen;
    for (size_t i = 0; i < left.size() / 2; ++i) {
      Value without = left[2 * i], with = left[2 * i + 1];
      Value &either = chosen[{without, with}];
      if (!either)
        either = with == without ? with : lowering.select(isSet, with, without);
      left[i] = either;
    }
    left.truncate(left.size() / 2);
  }
  return left[0];
}

Value ElementReader::compute(OpResult tile, const LinearMap &map) {
  Operation *op = tile.getOwner();
  if (isa<IotaOp>(op))
    return lowering.resize(getNumber(lowering.layoutOf(tile), map),
                           getElementTypeOrSelf(tile).getIntOrFloatBitWidth());
  if (!isElementwise(op))
    return read(op->getOperand(0), map.then(getOperandElements(op)));
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return read(operand, map); });
  return lowerArithmetic(op, operands, lowering)[tile.getResultNumber()];
}

Value ElementReader::read(Value tile, const LinearMap &map) {
  if (!isTile(tile.getType()))
    return lowering.getScalar(tile);
  for (const auto &[other, value] : known.lookup(tile))
    if (other == map)
      return value;
  bool isHeld = llvm::all_equal(lowering.registers.at(tile)) ||
                findSources(tile, 0).contains(tile);
  Value value = isHeld ? pick(tile, map) : compute(cast<OpResult>(tile), map);
  known[tile].push_back({map, value});
  return value;
}
