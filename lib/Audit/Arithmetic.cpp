//===- Arithmetic.cpp - What elementwise ops do to one element ------------===//

#include "Arithmetic.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;
using namespace llvm::APIntOps;
using Bits = const APInt &;
using Rounding = APInt::Rounding;

double audit::decodeFloat(Type type, const APInt &bits) {
  if (bits.getBitWidth() == 32)
    return bits.bitsToFloat();
  if (bits.getBitWidth() == 64)
    return bits.bitsToDouble();
  return APFloat(cast<FloatType>(type).getFloatSemantics(), bits)
      .convertToDouble();
}

APInt audit::encodeFloat(Type type, double value) {
  if (type.isF32())
    return APInt::floatToBits(float(value));
  APFloat rounded(value);
  bool isInexact = false;
  rounded.convert(cast<FloatType>(type).getFloatSemantics(),
                  APFloat::rmNearestTiesToEven, &isInexact);
  return rounded.bitcastToAPInt();
}

static APInt divideSigned(Bits a, Bits b, Rounding rounding) {
  if (b.isZero())
    return b;
  return b.isAllOnes() ? -a : RoundingSDiv(a, b, rounding);
}

static APInt divideUnsigned(Bits a, Bits b, Rounding rounding) {
  return b.isZero() ? b : RoundingUDiv(a, b, rounding);
}

static APInt count(Bits like, unsigned number) {
  return APInt(64, number).zextOrTrunc(like.getBitWidth());
}

static ElementFunction getIntegerFunction(OpResult result, unsigned bits) {
  bool isSecond = result.getResultNumber() == 1;
#define CASE(OP, VALUE)                                                        \
  Case([&](OP op) {                                                            \
    return [=]([[maybe_unused]] Bits a, [[maybe_unused]] Bits b,               \
               [[maybe_unused]] Bits c) mutable -> APInt { return VALUE; };    \
  })
  return TypeSwitch<Operation *, ElementFunction>(result.getOwner())
      .CASE(arith::AddIOp, a + b)
      .CASE(arith::SubIOp, a - b)
      .CASE(arith::MulIOp, a * b)
      .CASE(arith::DivSIOp, divideSigned(a, b, Rounding::TOWARD_ZERO))
      .CASE(arith::FloorDivSIOp, divideSigned(a, b, Rounding::DOWN))
      .CASE(arith::CeilDivSIOp, divideSigned(a, b, Rounding::UP))
      .CASE(arith::DivUIOp, divideUnsigned(a, b, Rounding::DOWN))
      .CASE(arith::CeilDivUIOp, divideUnsigned(a, b, Rounding::UP))
      .CASE(arith::RemSIOp, b.isZero() ? a : a.srem(b))
      .CASE(arith::RemUIOp, b.isZero() ? a : a.urem(b))
      .CASE(arith::ShLIOp, a.shl(b))
      .CASE(arith::ShRSIOp, a.ashr(b))
      .CASE(arith::ShRUIOp, a.lshr(b))
      .CASE(arith::AndIOp, a & b)
      .CASE(arith::OrIOp, a | b)
      .CASE(arith::XOrIOp, a ^ b)
      .CASE(arith::MinSIOp, smin(a, b))
      .CASE(arith::MaxSIOp, smax(a, b))
      .CASE(arith::MinUIOp, umin(a, b))
      .CASE(arith::MaxUIOp, umax(a, b))
      .CASE(arith::ExtSIOp, a.sext(bits))
      .CASE(arith::ExtUIOp, a.zext(bits))
      .CASE(arith::TruncIOp, a.trunc(bits))
      .CASE(arith::BitcastOp, a)
      .CASE(arith::SelectOp, a.isZero() ? c : b)
      .CASE(arith::CmpIOp,
            APInt(1, arith::applyCmpPredicate(op.getPredicate(), a, b)))
      .CASE(arith::AddUIExtendedOp, isSecond ? APInt(1, (a + b).ult(a)) : a + b)
      .CASE(arith::MulUIExtendedOp, isSecond ? mulhu(a, b) : a * b)
      .CASE(arith::MulSIExtendedOp, isSecond ? mulhs(a, b) : a * b)
      .CASE(math::AbsIOp, a.abs())
      .CASE(math::CountLeadingZerosOp, count(a, a.countl_zero()))
      .CASE(math::CountTrailingZerosOp, count(a, a.countr_zero()))
      .CASE(math::CtPopOp, count(a, a.popcount()))
      .CASE(math::IPowIOp, b.isNegative()
                               ? APInt(bits, 0)
                               : pow(a, int64_t(b.getLimitedValue(INT64_MAX))))
      .Default(ElementFunction());
#undef CASE
}

using RealFunction = double (*)(double, double, double);

/// By the op's name. A test of a float gives 0 or 1.
static RealFunction findRealFunction(StringRef name) {
#define REAL(NAME, VALUE)                                                      \
  {                                                                            \
    NAME,                                                                      \
        []([[maybe_unused]] double a, [[maybe_unused]] double b,               \
           [[maybe_unused]] double c) -> double { return VALUE; }              \
  }
#define LIBM(NAME) REAL("math." #NAME, std::NAME(a))
  // clang-format off
  static const llvm::StringMap<RealFunction> functions = {
      REAL("arith.addf", a + b), REAL("arith.subf", a - b),
      REAL("arith.mulf", a * b), REAL("arith.divf", a / b),
      REAL("arith.remf", std::fmod(a, b)), REAL("arith.negf", -a),
      REAL("arith.maximumf", std::isnan(a) || a > b ? a : b),
      REAL("arith.minimumf", std::isnan(a) || a < b ? a : b),
      REAL("arith.maxnumf", std::fmax(a, b)),
      REAL("arith.minnumf", std::fmin(a, b)),
      REAL("arith.extf", a), REAL("arith.truncf", a),
      REAL("arith.sitofp", a), REAL("arith.uitofp", a),
      REAL("arith.fptosi", a), REAL("arith.fptoui", a),
      REAL("math.absf", std::fabs(a)), REAL("math.atan2", std::atan2(a, b)),
      REAL("math.clampf", std::fmax(b, std::fmin(a, c))),
      REAL("math.copysign", std::copysign(a, b)),
      REAL("math.fma", std::fma(a, b, c)), REAL("math.powf", std::pow(a, b)),
      REAL("math.fpowi", std::pow(a, b)), REAL("math.rsqrt", 1 / std::sqrt(a)),
      REAL("math.roundeven", std::nearbyint(a)),
      LIBM(acos), LIBM(acosh), LIBM(asin), LIBM(asinh), LIBM(atan), LIBM(atanh),
      LIBM(cbrt), LIBM(ceil), LIBM(cos), LIBM(cosh), LIBM(erf), LIBM(erfc),
      LIBM(exp), LIBM(exp2), LIBM(expm1), LIBM(floor), LIBM(isfinite),
      LIBM(isinf), LIBM(isnan), LIBM(isnormal), LIBM(log), LIBM(log10),
      LIBM(log1p), LIBM(log2), LIBM(round), LIBM(sin), LIBM(sinh), LIBM(sqrt),
      LIBM(tan), LIBM(tanh), LIBM(trunc)};
  // clang-format on
#undef LIBM
#undef REAL
  return functions.lookup(name);
}

ElementFunction audit::getElementFunction(OpResult result) {
  Operation *op = result.getOwner();
  Type to = getElementTypeOrSelf(result);
  if (!op->getNumOperands() || !to.isIntOrFloat())
    return {};
  if (ElementFunction exact =
          getIntegerFunction(result, to.getIntOrFloatBitWidth()))
    return exact;
  auto types = llvm::map_to_vector(
      op->getOperands(), [](Value x) { return getElementTypeOrSelf(x); });
  types.resize(3, Type(types.back()));
  if (auto test = dyn_cast<arith::CmpFOp>(op))
    return [=](Bits a, Bits b, Bits) mutable {
      return APInt(1,
                   arith::applyCmpPredicate(test.getPredicate(),
                                            APFloat(decodeFloat(types[0], a)),
                                            APFloat(decodeFloat(types[0], b))));
    };

  StringRef name = op->getName().getStringRef();
  if (isa<math::SincosOp>(op))
    name = result.getResultNumber() == 0 ? "math.sin" : "math.cos";
  RealFunction function = findRealFunction(name);
  if (!function)
    return {};
  bool isSigned = isa<arith::SIToFPOp, arith::FPToSIOp, math::FPowIOp>(op);
  return [=](Bits a, Bits b, Bits c) -> APInt {
    auto read = [&](Type type, Bits bits) {
      return type.isInteger() ? bits.roundToDouble(isSigned)
                              : decodeFloat(type, bits);
    };
    double value =
        function(read(types[0], a), read(types[1], b), read(types[2], c));
    if (!to.isInteger())
      return encodeFloat(to, value);
    // APFloat saturates, and makes NaN zero, as the dialect does.
    llvm::APSInt integer(to.getIntOrFloatBitWidth(), !isSigned);
    bool isExact = false;
    APFloat(value).convertToInteger(integer, APFloat::rmTowardZero, &isExact);
    return integer;
  };
}

static double combineReals(CombineKind kind, double a, double b) {
  if (kind == CombineKind::Add)
    return a + b;
  if (kind == CombineKind::Mul)
    return a * b;
  return kind == CombineKind::Max || kind == CombineKind::MaxNum
             ? std::fmax(a, b)
             : std::fmin(a, b);
}

APInt audit::combine(CombineKind kind, Type element, Bits a, Bits b) {
  if (!element.isInteger())
    return encodeFloat(element, combineReals(kind, decodeFloat(element, a),
                                             decodeFloat(element, b)));
  switch (kind) {
  case CombineKind::Add:
    return a + b;
  case CombineKind::Mul:
    return a * b;
  case CombineKind::Max:
  case CombineKind::MaxNum:
    return smax(a, b);
  case CombineKind::Min:
  case CombineKind::MinNum:
    return smin(a, b);
  case CombineKind::UMax:
    return umax(a, b);
  case CombineKind::UMin:
    return umin(a, b);
  case CombineKind::And:
    return a & b;
  case CombineKind::Or:
    return a | b;
  case CombineKind::Xor:
    return a ^ b;
  }
  llvm_unreachable("every kind is handled");
}

APInt audit::getIdentity(CombineKind kind, Type element) {
  unsigned bits = element.getIntOrFloatBitWidth();
  auto either = [&](const APInt &integer, double real) {
    return element.isInteger() ? integer : encodeFloat(element, real);
  };
  switch (kind) {
  case CombineKind::Mul:
    return either(APInt(bits, 1), 1);
  case CombineKind::Max:
  case CombineKind::MaxNum:
    return either(APInt::getSignedMinValue(bits), -HUGE_VAL);
  case CombineKind::Min:
  case CombineKind::MinNum:
    return either(APInt::getSignedMaxValue(bits), HUGE_VAL);
  case CombineKind::UMin:
  case CombineKind::And:
    return APInt::getAllOnes(bits);
  default:
    return APInt::getZero(bits);
  }
}

APInt audit::update(AtomicKind kind, Type element, Bits old, Bits operand,
                    Bits expected) {
  if (kind == AtomicKind::Exchange)
    return operand;
  if (kind == AtomicKind::CompareAndSwap)
    return old == expected ? operand : old;
  // The other kinds have the names of combiners.
  return combine(*symbolizeCombineKind(stringifyAtomicKind(kind)), element, old,
                 operand);
}
