//===- SymbolicFloats.cpp - The range of a float that becomes an index ----===//
//
// Floats have no terms, but a clamp gives one a range, which its conversion to
// an integer keeps. Ends are rounded outwards, so they hold in every rounding
// mode, and whether or not a product is fused with a sum.
//
//===----------------------------------------------------------------------===//

#include "SymbolicOrigins.h"

#include "kernel/Analysis/Budgets.h"
#include "kernel/Dialect/SchedOps.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// The value is between the ends, or else it is NaN.
struct FloatRange {
  double low = -HUGE_VAL, high = HUGE_VAL;
  bool mayBeNaN = true;

  bool isFinite() const { return std::isfinite(low) && std::isfinite(high); }
  FloatRange negate() const { return {-high, -low, mayBeNaN}; }
};

class FloatRanges {
public:
  explicit FloatRanges(SymbolicValues &values) : values(values) {}

  FloatRange get(Value value);

private:
  FloatRange getArm(arith::SelectOp select, bool holds);
  FloatRange convert(Value integer, Type type, bool isSigned);

  SymbolicValues &values;
  unsigned steps = 0;
};
} // namespace

/// The nearest numbers of `type` at or outside the ends. One that may be
/// flushed as a subnormal reaches to zero.
static FloatRange roundOutwards(FloatRange range, Type type) {
  const llvm::fltSemantics &format = cast<FloatType>(type).getFloatSemantics();
  double tiny = APFloat::getSmallestNormalized(format).convertToDouble();
  auto round = [&](double end, llvm::RoundingMode mode) {
    APFloat number(end);
    bool isInexact = false;
    number.convert(format, mode, &isInexact);
    return number.convertToDouble();
  };
  return {range.low > 0 && range.low < tiny
              ? 0
              : round(range.low, APFloat::rmTowardNegative),
          range.high < 0 && range.high > -tiny
              ? 0
              : round(range.high, APFloat::rmTowardPositive),
          range.mayBeNaN};
}

/// For a sum or a product, which is extreme at a corner.
static FloatRange combine(FloatRange a, FloatRange b, bool adds) {
  if (!a.isFinite() || !b.isFinite())
    return {};
  FloatRange range = {HUGE_VAL, -HUGE_VAL, a.mayBeNaN || b.mayBeNaN};
  auto apply = [&](double x, double y, llvm::RoundingMode mode) {
    APFloat result(x);
    adds ? result.add(APFloat(y), mode) : result.multiply(APFloat(y), mode);
    return result.convertToDouble();
  };
  for (double x : {a.low, a.high}) {
    for (double y : {b.low, b.high}) {
      range.low = std::min(range.low, apply(x, y, APFloat::rmTowardNegative));
      range.high = std::max(range.high, apply(x, y, APFloat::rmTowardPositive));
    }
  }
  return range;
}

/// Where one operand is NaN, the result is NaN or the other.
static FloatRange getMaximum(FloatRange a, FloatRange b) {
  double low = std::max(a.low, b.low);
  if (a.mayBeNaN)
    low = std::min(low, b.low);
  if (b.mayBeNaN)
    low = std::min(low, a.low);
  return {low, std::max(a.high, b.high), a.mayBeNaN || b.mayBeNaN};
}

/// An arm that is itself compared, as in where(x > 127, 127, x), is bounded by
/// the comparison.
FloatRange FloatRanges::getArm(arith::SelectOp select, bool holds) {
  Value arm = holds ? select.getTrueValue() : select.getFalseValue();
  FloatRange range = get(arm);
  auto test = select.getCondition().getDefiningOp<arith::CmpFOp>();
  if (!test || (test.getLhs() == arm) == (test.getRhs() == arm))
    return range;
  using enum arith::CmpFPredicate;
  bool isLess = llvm::is_contained({OLT, OLE, ULT, ULE}, test.getPredicate());
  if (!isLess && !llvm::is_contained({OGT, OGE, UGT, UGE}, test.getPredicate()))
    return range;
  bool isFirst = test.getLhs() == arm;
  FloatRange limit = get(isFirst ? test.getRhs() : test.getLhs());
  if (limit.mayBeNaN)
    return range;
  if ((isLess == holds) == isFirst)
    range.high = std::clamp(limit.high, range.low, range.high);
  else
    range.low = std::clamp(limit.low, range.low, range.high);
  return range;
}

FloatRange FloatRanges::convert(Value integer, Type type, bool isSigned) {
  Interval range =
      values.getInteger(integer, values.getAnyElement(integer.getType()), {})
          ->range;
  // A double holds these exactly.
  if (!Interval::ofSigned(53).contains(range) || (!isSigned && range.low < 0))
    return {.mayBeNaN = false};
  return roundOutwards(
      {double(int64_t(range.low)), double(int64_t(range.high)), false}, type);
}

FloatRange FloatRanges::get(Value value) {
  Type type = getElementTypeOrSelf(value);
  Operation *op = value.getDefiningOp();
  // Narrower floats saturate, and some have no infinity.
  if (!op || type.getIntOrFloatBitWidth() < 16 ||
      !budgets::floatSteps.allows(++steps))
    return {};
  if (APFloat constant(0.0); matchPattern(value, m_ConstantFloat(&constant))) {
    double number = constant.convertToDouble();
    return constant.isNaN() ? FloatRange()
                            : roundOutwards({number, number, false}, type);
  }
  auto first = [&] { return get(op->getOperand(0)); };
  auto second = [&] { return get(op->getOperand(1)); };
  auto toWhole = [&](double (*down)(double), double (*up)(double)) {
    FloatRange x = first();
    return FloatRange{down(x.low), up(x.high), x.mayBeNaN};
  };
  FloatRange range =
      TypeSwitch<Operation *, FloatRange>(op)
          .Case<SplatOp, ReshapeOp, BroadcastOp, TransposeOp, ConvertLayoutOp,
                arith::ExtFOp, arith::TruncFOp>([&](auto) { return first(); })
          .Case([&](arith::NegFOp) { return first().negate(); })
          .Case([&](math::AbsFOp) {
            FloatRange x = first();
            return FloatRange{std::max({x.low, -x.high, 0.0}),
                              std::max(-x.low, x.high), x.mayBeNaN};
          })
          .Case<arith::MaxNumFOp, arith::MaximumFOp>([&](auto) {
            FloatRange x = first();
            return getMaximum(x, second());
          })
          .Case<arith::MinNumFOp, arith::MinimumFOp>([&](auto) {
            FloatRange x = first();
            return getMaximum(x.negate(), second().negate()).negate();
          })
          .Case<arith::AddFOp, arith::SubFOp, arith::MulFOp>([&](auto) {
            FloatRange x = first(), y = second();
            return combine(x, isa<arith::SubFOp>(op) ? y.negate() : y,
                           !isa<arith::MulFOp>(op));
          })
          .Case([&](math::FloorOp) { return toWhole(floor, floor); })
          .Case([&](math::CeilOp) { return toWhole(ceil, ceil); })
          .Case<math::TruncOp, math::RoundOp, math::RoundEvenOp>(
              [&](auto) { return toWhole(floor, ceil); })
          .Case([&](arith::SelectOp select) {
            FloatRange a = getArm(select, true), b = getArm(select, false);
            return FloatRange{std::min(a.low, b.low), std::max(a.high, b.high),
                              a.mayBeNaN || b.mayBeNaN};
          })
          .Case<arith::SIToFPOp, arith::UIToFPOp>([&](auto) {
            return convert(op->getOperand(0), type, isa<arith::SIToFPOp>(op));
          })
          .Default(FloatRange());
  return roundOutwards(range, type);
}

Interval mlir::kernel::getConvertedRange(Operation *cast,
                                         SymbolicValues &values) {
  unsigned bits =
      getElementTypeOrSelf(cast->getResult(0)).getIntOrFloatBitWidth();
  Interval type = Interval::ofSigned(bits);
  FloatRange range = FloatRanges(values).get(cast->getOperand(0));
  auto truncate = [&](double end) {
    constexpr double most = 0x1p62;
    if (std::abs(end) > most)
      return end < 0 ? -powerOfTwo(bits) : powerOfTwo(bits);
    return Int(int64_t(end));
  };
  Int low = truncate(range.low), high = truncate(range.high);
  if (range.low > 0x1p62 || range.high < -0x1p62)
    return type;
  // The conversion saturates, and takes NaN to zero.
  if (range.mayBeNaN) {
    low = std::min(low, Int(0));
    high = std::max(high, Int(0));
  }
  if (isa<arith::FPToUIOp>(cast) && high > type.high)
    return type;
  Int least = isa<arith::FPToUIOp>(cast) ? Int(0) : type.low;
  return {std::clamp(low, least, type.high),
          std::clamp(high, least, type.high)};
}

Term mlir::kernel::getCeiling(Value value, Term element,
                              const LoopIteration *iteration,
                              SymbolicValues &values) {
  // Rounding cannot lift it above an integer.
  for (unsigned steps = 1; budgets::floatSteps.allows(steps); ++steps) {
    Operation *op = value.getDefiningOp();
    if (isa_and_nonnull<math::FloorOp, math::CeilOp, math::TruncOp,
                        math::RoundOp, math::RoundEvenOp>(op)) {
      value = op->getOperand(0);
      continue;
    }
    if (!isa_and_nonnull<arith::MinNumFOp, arith::MinimumFOp>(op))
      return {};
    // Whichever the other operand is, the minimum is NaN or at most this one.
    for (Value limit : op->getOperands()) {
      if (auto splat = limit.getDefiningOp<SplatOp>())
        limit = splat.getSource();
      auto conversion = limit.getDefiningOp<arith::SIToFPOp>();
      auto type = cast<FloatType>(getElementTypeOrSelf(limit));
      if (!conversion || type.getWidth() < 16)
        continue;
      // A larger integer may be rounded up.
      Term most = values.getInteger(conversion.getIn(), element, iteration);
      if (most->range.high <= powerOfTwo(type.getFPMantissaWidth()))
        return most;
    }
    return {};
  }
  return {};
}
