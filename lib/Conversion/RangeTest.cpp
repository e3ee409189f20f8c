//===- RangeTest.cpp - Passing all of a thread's elements at once ---------===//

#include "RangeTest.h"

#include "kernel/Dialect/Forms.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;
using enum LLVM::ICmpPredicate;

namespace {
/// As i64s, which fit in `bits` signed bits.
struct Span {
  bool isOneNumber() const { return low == high; }

  Value low, high;
  unsigned bits;
};

class RangeTest {
public:
  RangeTest(Value mask, const LinearMap &elements, Operation *user,
            Lowering &lowering)
      : lowering(lowering), loop(user->getParentOfType<LoopLikeOpInterface>()),
        enabled(1U << elements.getInputBits()), enabledThroughout(enabled) {
    if (mask)
      addMask(mask, elements, 0);
  }

  /// Each `map` takes an element's position among those tested to its number.
  void require(Value condition, const LinearMap &map, unsigned depth);
  Value finish();

private:
  bool isInvariant(Value value, unsigned depth = 0);
  Registers getRegisters(Value tile, const LinearMap &map);
  /// The operand of a rearrangement, and its map; or null.
  Value getSource(Value tile, LinearMap &map);
  void addMask(Value mask, const LinearMap &map, unsigned depth);
  bool requireComparison(arith::CmpIOp test, const LinearMap &map,
                         unsigned depth);
  Span getRange(Value value, const LinearMap &map, unsigned depth);
  Span computeRange(Value value, const LinearMap &map, unsigned depth);
  Span scan(Value tile, const LinearMap &map);
  Span sum(Span a, Span b, bool subtracts);
  Span multiply(Span range, Span factor);
  Span narrow(Span range, unsigned bits);
  void add(Value test) { holds = lowering.both(holds, test); }

  Lowering &lowering;
  /// The innermost; may be null.
  Operation *loop;
  /// For each element: its mask, and the part that the loop does not change.
  /// Null is true.
  Registers enabled, enabledThroughout;
  /// Whether a range has left out the elements that `enabled` does.
  bool usesEnabled = false;
  /// The part of the mask that all elements share.
  Value sharedMask;
  Value holds;
  DenseMap<Value, bool> invariants;
  DenseMap<Value, SmallVector<std::pair<LinearMap, Span>, 1>> ranges;
};
} // namespace

/// Past this, a tile's registers are taken as they are.
constexpr unsigned deepest = 24;

bool RangeTest::isInvariant(Value value, unsigned depth) {
  if (!loop)
    return false;
  if (!loop->isAncestor(value.getParentBlock()->getParentOp()))
    return true;
  if (auto found = invariants.find(value); found != invariants.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  bool result =
      op && isMemoryEffectFree(op) && !op->getNumRegions() && depth < deepest &&
      llvm::all_of(
          op->getOperands(),
          [&](Value operand) { return isInvariant(operand, depth + 1); });
  return invariants[value] = result;
}

Registers RangeTest::getRegisters(Value tile, const LinearMap &map) {
  LinearLayout layout = lowering.layoutOf(tile);
  const Registers &all = lowering.registers.at(tile);
  Registers chosen;
  for (uint32_t position = 0; position < enabled.size(); ++position)
    chosen.push_back(
        all[isTile(tile.getType()) ? layout.findRegister(map(position)) : 0]);
  return chosen;
}

Value RangeTest::getSource(Value tile, LinearMap &map) {
  Operation *op = tile.getDefiningOp();
  if (!isa_and_present<SplatOp, ReshapeOp, BroadcastOp, TransposeOp>(op))
    return {};
  map = map.then(getOperandElements(op));
  return op->getOperand(0);
}

void RangeTest::addMask(Value mask, const LinearMap &map, unsigned depth) {
  if (auto both = mask.getDefiningOp<arith::AndIOp>();
      both && depth < deepest) {
    addMask(both.getLhs(), map, depth + 1);
    return addMask(both.getRhs(), map, depth + 1);
  }
  if (LinearMap next = map; Value source = getSource(mask, next))
    return addMask(source, next, depth + 1);
  Registers registers = getRegisters(mask, map);
  if (llvm::all_equal(registers)) {
    sharedMask = lowering.both(sharedMask, registers[0]);
    return;
  }
  for (auto [position, bit] : llvm::enumerate(registers)) {
    enabled[position] = lowering.both(enabled[position], bit);
    if (isInvariant(mask))
      enabledThroughout[position] =
          lowering.both(enabledThroughout[position], bit);
  }
}

Span RangeTest::narrow(Span range, unsigned bits) {
  if (range.bits > bits) {
    add(lowering.compare(sge, range.low, llvm::minIntN(bits)));
    add(lowering.compare(sle, range.high, llvm::maxIntN(bits)));
  }
  return {range.low, range.high, std::min(range.bits, bits)};
}

/// Leaves out the disabled elements, whose indices are often out of bounds on
/// purpose. If all are disabled the result means nothing, and does not matter.
Span RangeTest::scan(Value tile, const LinearMap &map) {
  Registers registers = getRegisters(tile, map);
  Type type = registers[0].getType();
  unsigned bits = type.getIntOrFloatBitWidth();
  if (llvm::all_equal(registers)) {
    Value only = lowering.resize(registers[0], 64);
    APInt known;
    return {only, only,
            matchPattern(registers[0], m_ConstantInt(&known))
                ? known.getSignificantBits()
                : bits};
  }
  usesEnabled |= !isInvariant(tile);
  Value low = lowering.constant(type, llvm::maxIntN(bits)),
        high = lowering.constant(type, llvm::minIntN(bits));
  DenseSet<std::pair<Value, Value>> seen;
  for (auto [value, counts] : llvm::zip_equal(
           registers, isInvariant(tile) ? enabledThroughout : enabled)) {
    if (!seen.insert({value, counts}).second)
      continue;
    Value lower = lowering.apply<LLVM::SMinOp>(low, value),
          higher = lowering.apply<LLVM::SMaxOp>(high, value);
    low = counts ? lowering.select(counts, lower, low) : lower;
    high = counts ? lowering.select(counts, higher, high) : higher;
  }
  return {lowering.resize(low, 64), lowering.resize(high, 64), bits};
}

Span RangeTest::sum(Span a, Span b, bool subtracts) {
  a = narrow(a, 63);
  b = narrow(b, 63);
  auto combine = [&](Value own, Value same, Value opposite) {
    return subtracts ? lowering.apply<LLVM::SubOp>(own, opposite)
                     : lowering.apply<LLVM::AddOp>(own, same);
  };
  Value low = combine(a.low, b.low, b.high);
  return {low,
          a.isOneNumber() && b.isOneNumber() ? low
                                             : combine(a.high, b.high, b.low),
          std::max(a.bits, b.bits) + 1};
}

/// One of the two is one number.
Span RangeTest::multiply(Span range, Span factor) {
  if (!factor.isOneNumber())
    std::swap(range, factor);
  if (range.bits + factor.bits > 64)
    factor = narrow(factor, 32);
  range = narrow(range, 64 - factor.bits);
  Value flips = lowering.compare(slt, factor.low, 0);
  auto times = [&](Value usual, Value other) {
    return lowering.apply<LLVM::MulOp>(lowering.select(flips, other, usual),
                                       factor.low);
  };
  Value low = times(range.low, range.high);
  return {low, range.isOneNumber() ? low : times(range.high, range.low),
          range.bits + factor.bits};
}

Span RangeTest::computeRange(Value value, const LinearMap &map,
                             unsigned depth) {
  Operation *op = value.getDefiningOp();
  if (!op || !isTile(value.getType()) || depth >= deepest)
    return scan(value, map);
  if (isa<IotaOp>(op) && map.getReachedBits()) {
    Value low = lowering.resize(lowering.getScalar(value), 64);
    return {low, lowering.apply<LLVM::AddOp>(low, map.getReachedBits()),
            llvm::Log2_64(getElementCount(value.getType())) + 1};
  }
  if (LinearMap next = map; Value source = getSource(value, next))
    return getRange(source, next, depth + 1);
  if (isa<arith::ExtSIOp>(op) && !isBooleans(op->getOperand(0).getType()))
    return getRange(op->getOperand(0), map, depth + 1);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) ||
      isInvariant(value) || op->hasAttr(wrapsAttrName))
    return scan(value, map);

  unsigned bits = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  Span a = getRange(op->getOperand(0), map, depth + 1),
       b = getRange(op->getOperand(1), map, depth + 1);
  if (!isa<arith::MulIOp>(op))
    return narrow(sum(a, b, isa<arith::SubIOp>(op)), bits);
  return a.isOneNumber() || b.isOneNumber() ? narrow(multiply(a, b), bits)
                                            : scan(value, map);
}

Span RangeTest::getRange(Value value, const LinearMap &map, unsigned depth) {
  for (const auto &[other, range] : ranges.lookup(value))
    if (other == map)
      return range;
  Span range = computeRange(value, map, depth);
  ranges[value].push_back({map, range});
  return range;
}

/// The sum or product of which `test` says that it has not overflowed, in one
/// of the two ways that guards say so; or null.
static Operation *getOverflowTested(arith::CmpIOp test) {
  if (auto wide = test.getLhs().getDefiningOp<arith::MulSIExtendedOp>()) {
    auto sign = test.getRhs().getDefiningOp<arith::ShRSIOp>();
    auto product =
        sign ? sign.getLhs().getDefiningOp<arith::MulIOp>() : nullptr;
    APInt count;
    bool matches = product && test.getLhs() == wide.getHigh() &&
                   llvm::equal(product->getOperands(), wide->getOperands()) &&
                   matchPattern(sign.getRhs(), m_ConstantInt(&count)) &&
                   count == count.getBitWidth() - 1;
    return matches ? product : nullptr;
  }
  auto fell = test.getLhs().getDefiningOp<arith::CmpIOp>();
  auto isNegative = test.getRhs().getDefiningOp<arith::CmpIOp>();
  auto sum = fell ? fell.getLhs().getDefiningOp<arith::AddIOp>() : nullptr;
  bool matches = sum && isNegative && fell.getRhs() == sum.getLhs() &&
                 isNegative.getLhs() == sum.getRhs() &&
                 matchPattern(isNegative.getRhs(), m_Zero()) &&
                 fell.getPredicate() == arith::CmpIPredicate::slt &&
                 isNegative.getPredicate() == arith::CmpIPredicate::slt;
  return matches ? sum : nullptr;
}

/// Returns whether ranges can stand for `test`.
bool RangeTest::requireComparison(arith::CmpIOp test, const LinearMap &map,
                                  unsigned depth) {
  using Predicate = arith::CmpIPredicate;
  Predicate predicate = test.getPredicate();
  if (predicate == Predicate::eq) {
    Operation *op = getOverflowTested(test);
    if (!op)
      return false;
    Span a = getRange(op->getOperand(0), map, depth),
         b = getRange(op->getOperand(1), map, depth);
    unsigned bits =
        getElementTypeOrSelf(op->getResult(0)).getIntOrFloatBitWidth();
    if (isa<arith::AddIOp>(op))
      narrow(sum(a, b, /*subtracts=*/false), bits);
    else if (a.isOneNumber() || b.isOneNumber())
      narrow(multiply(a, b), bits);
    else
      return false;
    return true;
  }
  if (!llvm::is_contained({Predicate::ult, Predicate::sle, Predicate::sge},
                          predicate) ||
      isBooleans(test.getLhs().getType()))
    return false;
  Span a = getRange(test.getLhs(), map, depth),
       b = getRange(test.getRhs(), map, depth);
  if (predicate == Predicate::sge)
    std::swap(a, b);
  if (predicate == Predicate::ult)
    add(lowering.compare(sge, a.low, 0));
  add(lowering.compare(predicate == Predicate::ult ? slt : sle, a.high, b.low));
  return true;
}

void RangeTest::require(Value condition, const LinearMap &map, unsigned depth) {
  Registers registers = getRegisters(condition, map);
  if (llvm::all_equal(registers))
    return add(registers[0]);
  bool looksInside = !isInvariant(condition) && depth < deepest;
  if (auto both = condition.getDefiningOp<arith::AndIOp>();
      both && looksInside) {
    require(both.getLhs(), map, depth + 1);
    return require(both.getRhs(), map, depth + 1);
  }
  if (LinearMap next = map; Value source = getSource(condition, next))
    return require(source, next, depth + 1);
  if (auto test = condition.getDefiningOp<arith::CmpIOp>();
      test && looksInside && requireComparison(test, map, depth + 1))
    return;
  Value all;
  for (auto [verdict, counts] : llvm::zip_equal(
           registers, isInvariant(condition) ? enabledThroughout : enabled))
    all = lowering.both(all, counts ? lowering.apply<LLVM::OrOp>(
                                          verdict, lowering.negate(counts))
                                    : verdict);
  add(LLVM::FreezeOp::create(lowering, all));
}

Value RangeTest::finish() {
  Value isAnyEnabled;
  for (Value bit : usesEnabled ? enabled : enabledThroughout)
    if (bit)
      isAnyEnabled =
          isAnyEnabled ? lowering.apply<LLVM::OrOp>(isAnyEnabled, bit) : bit;
  isAnyEnabled = lowering.both(isAnyEnabled, sharedMask);
  Value result = holds ? holds : lowering.constant(lowering.getI1Type(), 1);
  return isAnyEnabled
             ? lowering.apply<LLVM::OrOp>(result, lowering.negate(isAnyEnabled))
             : result;
}

Value mlir::kernel::testByRanges(Value condition, Value mask,
                                 const LinearMap &elements, Operation *user,
                                 Lowering &lowering) {
  RangeTest test(mask, elements, user, lowering);
  test.require(condition, elements, 0);
  return test.finish();
}
