//===- LowerArithmetic.cpp - Integer arithmetic, with no poison -----------===//

#include "ThreadBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using enum LLVM::ICmpPredicate;
using Results = SmallVector<Value, 2>;

namespace {
struct Division {
  Value quotient, remainder;
};
} // namespace

/// x / 0 is 0 and x % 0 is x; the lowest integer over -1 is itself. Only `b`
/// decides what the hardware divides by, so that the elements of a tile share
/// one reciprocal.
static Division divide(Value a, Value b, bool isSigned,
                       ThreadBuilder &builder) {
  auto divideBy = [&](Value divisor) {
    return isSigned ? Division{builder.apply<LLVM::SDivOp>(a, divisor),
                               builder.apply<LLVM::SRemOp>(a, divisor)}
                    : Division{builder.apply<LLVM::UDivOp>(a, divisor),
                               builder.apply<LLVM::URemOp>(a, divisor)};
  };
  APInt known;
  if (matchPattern(b, m_ConstantInt(&known)) && !known.isZero() &&
      !(isSigned && known.isAllOnes()))
    return divideBy(b);
  Value isZero = builder.compare(eq, b, 0), isSpecial = isZero;
  if (isSigned)
    isSpecial = builder.apply<LLVM::OrOp>(isZero, builder.compare(eq, b, -1));
  Value one = builder.constant(b.getType(), 1);
  auto [quotient, remainder] = divideBy(builder.select(isSpecial, one, b));
  // Dividing by 0 or by -1 is multiplying by it.
  quotient = isSigned ? builder.apply<LLVM::MulOp>(
                            quotient, builder.select(isSpecial, b, one))
                      : builder.select(isZero, b, quotient);
  // A wide remainder has a short cut for small operands; a product has none.
  if (a.getType().isInteger(64))
    return {quotient, builder.select(isZero, a, remainder)};
  return {quotient, builder.apply<LLVM::SubOp>(
                        a, builder.apply<LLVM::MulOp>(quotient, b))};
}

static Value divideRounding(Value a, Value b, bool isSigned, bool up,
                            ThreadBuilder &builder) {
  auto [quotient, remainder] = divide(a, b, isSigned, builder);
  Value moves = builder.both(builder.compare(ne, remainder, 0),
                             builder.compare(ne, b, 0));
  if (isSigned)
    moves = builder.both(
        moves,
        builder.compare(up ? sge : slt, builder.apply<LLVM::XOrOp>(a, b), 0));
  return builder.select(
      moves, builder.apply<LLVM::AddOp>(quotient, up ? 1 : -1), quotient);
}

/// A count at or past the width shifts everything out.
template <typename Op>
static Value shift(Value a, Value count, ThreadBuilder &builder) {
  int64_t last = a.getType().getIntOrFloatBitWidth() - 1;
  APInt known;
  if (matchPattern(count, m_ConstantInt(&known)) && known.ule(last))
    return builder.apply<Op>(a, count);
  Value shifted =
      builder.apply<Op>(a, builder.apply<LLVM::UMinOp>(count, last));
  if (std::is_same_v<Op, LLVM::AShrOp>)
    return shifted;
  return builder.select(builder.compare(ule, count, last), shifted,
                        builder.zero(a.getType()));
}

static Results multiplyWide(Value a, Value b, bool isSigned,
                            ThreadBuilder &builder) {
  unsigned bits = a.getType().getIntOrFloatBitWidth();
  Value wide =
      builder.apply<LLVM::MulOp>(builder.resize(a, 2 * bits, isSigned),
                                 builder.resize(b, 2 * bits, isSigned));
  return {builder.resize(wide, bits),
          builder.resize(builder.apply<LLVM::LShrOp>(wide, bits), bits)};
}

/// A negative power is 0, unless the base is 1 or -1.
static Value raise(Value base, Value exponent, ThreadBuilder &builder) {
  Type type = base.getType();
  Value result = builder.constant(type, 1), square = base;
  for (unsigned bit = 0; bit + 1 < type.getIntOrFloatBitWidth(); ++bit) {
    Value isSet = builder.resize(builder.apply<LLVM::LShrOp>(exponent, bit), 1);
    result = builder.select(isSet, builder.apply<LLVM::MulOp>(result, square),
                            result);
    square = builder.apply<LLVM::MulOp>(square, square);
  }
  Value vanishes = builder.both(builder.compare(slt, exponent, 0),
                                builder.both(builder.compare(ne, base, 1),
                                             builder.compare(ne, base, -1)));
  return builder.select(vanishes, builder.zero(type), result);
}

static Value lowerInteger(Operation *op, Value a, Value b,
                          ThreadBuilder &builder) {
  unsigned bits =
      getElementTypeOrSelf(op->getResult(0)).getIntOrFloatBitWidth();
  Type type = a.getType();
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::AddIOp) { return builder.apply<LLVM::AddOp>(a, b); })
      .Case([&](arith::SubIOp) { return builder.apply<LLVM::SubOp>(a, b); })
      .Case([&](arith::MulIOp) { return builder.apply<LLVM::MulOp>(a, b); })
      .Case([&](arith::AndIOp) { return builder.apply<LLVM::AndOp>(a, b); })
      .Case([&](arith::OrIOp) { return builder.apply<LLVM::OrOp>(a, b); })
      .Case([&](arith::XOrIOp) { return builder.apply<LLVM::XOrOp>(a, b); })
      .Case([&](arith::MinSIOp) { return builder.apply<LLVM::SMinOp>(a, b); })
      .Case([&](arith::MaxSIOp) { return builder.apply<LLVM::SMaxOp>(a, b); })
      .Case([&](arith::MinUIOp) { return builder.apply<LLVM::UMinOp>(a, b); })
      .Case([&](arith::MaxUIOp) { return builder.apply<LLVM::UMaxOp>(a, b); })
      .Case([&](arith::DivSIOp) {
        return divide(a, b, /*isSigned=*/true, builder).quotient;
      })
      .Case([&](arith::DivUIOp) {
        return divide(a, b, /*isSigned=*/false, builder).quotient;
      })
      .Case([&](arith::RemSIOp) {
        return divide(a, b, /*isSigned=*/true, builder).remainder;
      })
      .Case([&](arith::RemUIOp) {
        return divide(a, b, /*isSigned=*/false, builder).remainder;
      })
      .Case([&](arith::FloorDivSIOp) {
        return divideRounding(a, b, true, false, builder);
      })
      .Case([&](arith::CeilDivSIOp) {
        return divideRounding(a, b, true, true, builder);
      })
      .Case([&](arith::CeilDivUIOp) {
        return divideRounding(a, b, false, true, builder);
      })
      .Case([&](arith::ShLIOp) { return shift<LLVM::ShlOp>(a, b, builder); })
      .Case([&](arith::ShRUIOp) { return shift<LLVM::LShrOp>(a, b, builder); })
      .Case([&](arith::ShRSIOp) { return shift<LLVM::AShrOp>(a, b, builder); })
      .Case([&](arith::ExtUIOp) {
        return builder.resize(a, bits, /*isSigned=*/false);
      })
      .Case<arith::ExtSIOp, arith::TruncIOp>(
          [&](Operation *) { return builder.resize(a, bits); })
      .Case([&](arith::CmpIOp comparison) {
        // The two dialects number their predicates alike.
        return builder.compare(LLVM::ICmpPredicate(comparison.getPredicate()),
                               a, b);
      })
      .Case([&](math::AbsIOp) {
        return LLVM::AbsOp::create(builder, type, a, false);
      })
      .Case([&](math::CtPopOp) {
        return LLVM::CtPopOp::create(builder, type, a);
      })
      .Case([&](math::CountLeadingZerosOp) {
        return LLVM::CountLeadingZerosOp::create(builder, type, a, false);
      })
      .Case([&](math::CountTrailingZerosOp) {
        return LLVM::CountTrailingZerosOp::create(builder, type, a, false);
      })
      .Case([&](math::IPowIOp) { return raise(a, b, builder); })
      .Default(Value());
}

Results mlir::kernel::lowerArithmetic(Operation *op, ArrayRef<Value> operands,
                                      ThreadBuilder &builder) {
  Value a = operands.front(), b = operands.back();
  if (isa<arith::SelectOp>(op))
    return {builder.select(a, operands[1], b)};
  if (isa<arith::BitcastOp>(op))
    return {builder.bitcast(
        a, builder.getRegisterType(getElementTypeOrSelf(op->getResult(0))))};
  if (isa<arith::MulSIExtendedOp, arith::MulUIExtendedOp>(op))
    return multiplyWide(a, b, isa<arith::MulSIExtendedOp>(op), builder);
  if (isa<arith::AddUIExtendedOp>(op)) {
    Value sum = builder.apply<LLVM::AddOp>(a, b);
    return {sum, builder.compare(ult, sum, a)};
  }
  if (Value result = lowerInteger(op, a, b, builder))
    return {result};
  return lowerFloatArithmetic(op, operands, builder);
}
