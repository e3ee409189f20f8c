//===- OverflowTest.cpp - Whether an index's arithmetic overflowed --------===//

#include "OverflowTest.h"

#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Prover/LaunchBounds.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

constexpr unsigned deepest = 64;

/// Where `value` began, if a loop advances it by fixed steps; or null.
static Value getStart(Value value) {
  std::optional<Carried> carried = findCarried(value);
  return carried && getIncrements(*carried) ? carried->initial : Value();
}

Value OverflowTest::build(Value index, bool testsSums, unsigned depth) {
  if (Value start = testsSums ? getStart(index) : Value())
    return build(start, testsSums, depth + 1);
  Operation *op = index.getDefiningOp();
  if (auto found = known.find({index, testsSums}); found != known.end())
    return found->second;
  if (!op || depth > deepest || op->hasAttr(wrapsAttrName))
    return {};
  auto buildOperand = [&](unsigned number) {
    return build(op->getOperand(number), testsSums, depth + 1);
  };
  Value exact;
  if (auto difference = dyn_cast<arith::SubIOp>(op)) {
    exact = testDifference(difference, depth);
  } else if (isa<arith::AddIOp, arith::MulIOp>(op)) {
    exact = buildOperand(0);
    exact = builder.both(exact, buildOperand(1));
    if (testsSums || isa<arith::MulIOp>(op))
      exact = builder.both(exact, testOne(op));
  } else if (isa<arith::ExtSIOp, SplatOp>(op)) {
    exact = buildOperand(0);
  } else if (isa<ReshapeOp, BroadcastOp, TransposeOp>(op)) {
    exact = buildOperand(0);
    if (exact && isTile(exact.getType())) {
      Operation *clone = builder.clone(*op);
      clone->setOperand(0, exact);
      exact = clone->getResult(0);
      exact.setType(getBooleansLike(index.getType()));
    }
  }
  return known[{index, testsSums}] = exact;
}

Value OverflowTest::buildIfInside(Value index, unsigned depth) {
  auto sum = index.getDefiningOp<arith::AddIOp>();
  if (!sum || sum->hasAttr(wrapsAttrName))
    return build(index);
  Term element = values.getAnyElement(index.getType());
  // So few of these can be added that a sum which wraps stays far from 0.
  Interval small = Interval::ofSigned(52);
  bool isWide = getElementTypeOrSelf(index).isInteger(64);
  for (auto [addend, rest] : {std::pair(sum.getRhs(), sum.getLhs()),
                              std::pair(sum.getLhs(), sum.getRhs())}) {
    const Interval &range = values.get(addend, element)->range;
    bool isSmall = isWide && small.contains(range) && depth < deepest;
    if (!isSmall && (depth > 0 || range.low < 0))
      continue;
    Value first = build(addend);
    return builder.both(first,
                        isSmall ? buildIfInside(rest, depth + 1) : build(rest));
  }
  return build(index);
}

/// Whether `source` is among the nearest values that `value` is computed from.
static bool isMadeFrom(Value value, Value source) {
  SetVector<Value> parts;
  parts.insert(value);
  for (size_t i = 0; i < parts.size() && i < deepest; ++i)
    if (Operation *op = parts[i].getDefiningOp(); op && isElementwise(op))
      parts.insert_range(op->getOperands());
  return parts.contains(source);
}

Value OverflowTest::testDifference(arith::SubIOp difference, unsigned depth) {
  Value left = build(difference.getLhs(), /*testsSums=*/false, depth + 1);
  if (left && isMadeFrom(difference.getRhs(), difference.getLhs()))
    return {};
  Value right = build(difference.getRhs(), /*testsSums=*/false, depth + 1);
  if (!left || !right)
    return left ? left : right;
  // If only one side has wrapped and the two are close, the subtraction wraps
  // back.
  Value areAlike = builder.compare(eq, left, right);
  Value fits = testOne(difference);
  return fits ? builder.apply<arith::OrIOp>(areAlike, builder.negate(fits))
              : areAlike;
}

/// The result of a sum, a difference or a product before it wraps.
static Term getExact(Operation *op, SymbolicValues &values) {
  Term element = values.getAnyElement(op->getResult(0).getType());
  Term a = values.get(op->getOperand(0), element);
  Term b = values.get(op->getOperand(1), element);
  return isa<arith::AddIOp>(op)   ? a + b
         : isa<arith::SubIOp>(op) ? a - b
                                  : a * b;
}

bool OverflowTest::mayOverflow(Operation *op, unsigned bits) {
  Term exact = getExact(op, values);
  return !Interval::ofSigned(bits).contains(exact->range) &&
         !isRuledOut(exact, bits);
}

Value OverflowTest::testOne(Operation *op) {
  Value a = op->getOperand(0), b = op->getOperand(1), result = op->getResult(0);
  unsigned bits = getElementTypeOrSelf(result).getIntOrFloatBitWidth();
  if (bits == 1 || !mayOverflow(op, bits))
    return {};
  if (isa<arith::MulIOp>(op)) {
    Term element = values.getAnyElement(result.getType());
    for (auto [factor, other] : {std::pair(b, a), std::pair(a, b)})
      if (Term known = values.get(factor, element);
          known->isConstant() && known->constant > 0) {
        auto by = int64_t(known->constant);
        return builder.both(
            builder.compare(sge, other, llvm::minIntN(bits) / by),
            builder.compare(sle, other, llvm::maxIntN(bits) / by));
      }
    Value high = arith::MulSIExtendedOp::create(builder, a, b).getHigh();
    return builder.compare(eq, high,
                           builder.apply<arith::ShRSIOp>(result, bits - 1));
  }
  // Without overflow, the result moves from `a` the way that `b`'s sign says.
  Value moved = builder.compare(isa<arith::AddIOp>(op) ? slt : sgt, result, a);
  return builder.compare(eq, moved, builder.compare(slt, b, 0));
}

bool mlir::kernel::hidesOverflow(Value index, SymbolicValues &values) {
  SetVector<Value> parts;
  parts.insert(index);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (Value start = getStart(parts[i]))
      parts.insert(start);
    Operation *op = parts[i].getDefiningOp();
    if (!isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp,
                         arith::ExtSIOp, SplatOp, ReshapeOp, BroadcastOp,
                         TransposeOp>(op) ||
        op->hasAttr(wrapsAttrName) || isBooleans(op->getOperand(0).getType()))
      continue;
    parts.insert_range(op->getOperands());
    if (!isa<arith::AddIOp, arith::MulIOp>(op))
      continue;
    unsigned bits = getElementTypeOrSelf(parts[i]).getIntOrFloatBitWidth();
    Term exact = getExact(op, values), wrapped = wrap(exact, bits);
    if (wrapped != exact &&
        llvm::none_of(Polynomial(wrapped).monomials, [&](const Monomial &x) {
          return x.factor->is(TermNode::Kind::Wrap) &&
                 x.factor->constant == bits;
        }))
      return true;
  }
  return false;
}

Term mlir::kernel::getFittingCondition(Term exact, unsigned bits, Term facts) {
  Interval type = Interval::ofSigned(bits);
  TermBuilder &terms = *exact->builder;
  // A 32-bit number from memory times a stride will fit in 64 bits.
  Term fits = getLaunchCondition(exact, terms.constant(type.low),
                                 terms.constant(type.high), facts,
                                 bits == 64 ? powerOfTwo(32) : Int(256));
  if (!fits)
    return {};
  Valuation small;
  for (Term variable : getVariables(fits))
    small.set(variable,
              std::clamp(Int(16), variable->range.low, variable->range.high));
  return small.holds(fits) ? fits : Term();
}
