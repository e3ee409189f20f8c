//===- LowerFloats.cpp - Float arithmetic and the math dialect ------------===//

#include "Pairs.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;
using namespace mlir::kernel;
using Results = SmallVector<Value, 2>;

static bool allows(Operation *op, arith::FastMathFlags flag) {
  auto flagged = dyn_cast<arith::ArithFastMathInterface>(op);
  return flagged && flagged.getFastMathFlagsAttr() &&
         bitEnumContainsAll(flagged.getFastMathFlagsAttr().getValue(), flag);
}

static Value callLibdevice(StringRef name, ValueRange operands,
                           ThreadBuilder &builder) {
  Type type = operands[0].getType();
  return builder.call(("__nv_" + name + (type.isF32() ? "f" : "")).str(), type,
                      operands);
}

/// The hardware's approximation of an f32 op; null if it has none.
static Value approximate(Operation *op, ValueRange x, ThreadBuilder &builder) {
  Type type = builder.getF32Type();
  auto use = [&](StringRef name, ValueRange operands) {
    return builder.intrinsic(("llvm.nvvm." + name).str(), type, operands);
  };
  auto scale = [&](Value value, double factor) {
    return builder.apply<LLVM::FMulOp>(value, builder.real(type, factor));
  };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::DivFOp) { return use("div.full", x); })
      .Case([&](math::Exp2Op) { return use("ex2.approx.ftz.f32", x); })
      .Case([&](math::ExpOp) {
        return use("ex2.approx.f32", scale(x[0], std::numbers::log2e));
      })
      .Case([&](math::Log2Op) { return use("lg2.approx.f", x); })
      .Case([&](math::LogOp) {
        return scale(use("lg2.approx.f", x), std::numbers::ln2);
      })
      .Case([&](math::SqrtOp) { return use("sqrt.approx.f", x); })
      .Case([&](math::RsqrtOp) { return use("rsqrt.approx.f", x); })
      .Case([&](math::SinOp) { return callLibdevice("fast_sin", x, builder); })
      .Case([&](math::CosOp) { return callLibdevice("fast_cos", x, builder); })
      .Default(Value());
}

static Value classify(Operation *op, Value x, ThreadBuilder &builder) {
  using enum LLVM::FCmpPredicate;
  Value size = LLVM::FAbsOp::create(builder, x);
  const llvm::fltSemantics &format =
      cast<FloatType>(x.getType()).getFloatSemantics();
  auto compare = [&](LLVM::FCmpPredicate predicate,
                     const APFloat &limit) -> Value {
    return LLVM::FCmpOp::create(
        builder, predicate, size,
        builder.constant(builder.getFloatAttr(x.getType(), limit)));
  };
  Value test = compare(isa<math::IsNaNOp>(op)   ? uno
                       : isa<math::IsInfOp>(op) ? oeq
                                                : olt,
                       APFloat::getInf(format));
  if (!isa<math::IsNormalOp>(op))
    return test;
  auto own = cast<FloatType>(getElementTypeOrSelf(op->getOperand(0)));
  APFloat least = APFloat::getSmallestNormalized(own.getFloatSemantics());
  bool isInexact = false;
  least.convert(format, APFloat::rmNearestTiesToEven, &isInexact);
  return builder.both(test, compare(oge, least));
}

/// Whether f16 and bf16 have an instruction for `op`, and for a pair of them.
static bool hasHalfInstruction(Operation *op) {
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp,
             arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
             arith::MinNumFOp, math::AbsFOp, math::FmaOp>(op);
}

/// An op on operands of a type that the hardware computes it in.
static Value compute(Operation *op, ArrayRef<Value> x, ThreadBuilder &builder) {
  Value a = x.front(), b = x.back();
  if (a.getType().isF32() && allows(op, arith::FastMathFlags::afn))
    if (Value result = approximate(op, x, builder))
      return result;
  auto flags = allows(op, arith::FastMathFlags::contract)
                   ? LLVM::FastmathFlags::contract
                   : LLVM::FastmathFlags::none;
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::AddFOp) {
        return LLVM::FAddOp::create(builder, a, b, flags);
      })
      .Case([&](arith::SubFOp) {
        return LLVM::FSubOp::create(builder, a, b, flags);
      })
      .Case([&](arith::MulFOp) {
        return LLVM::FMulOp::create(builder, a, b, flags);
      })
      .Case([&](arith::DivFOp) { return LLVM::FDivOp::create(builder, a, b); })
      .Case([&](arith::NegFOp) { return LLVM::FNegOp::create(builder, a); })
      .Case([&](arith::MaximumFOp) {
        return LLVM::MaximumOp::create(builder, a, b);
      })
      .Case([&](arith::MinimumFOp) {
        return LLVM::MinimumOp::create(builder, a, b);
      })
      .Case([&](arith::MaxNumFOp) {
        return LLVM::MaxNumOp::create(builder, a, b);
      })
      .Case([&](arith::MinNumFOp) {
        return LLVM::MinNumOp::create(builder, a, b);
      })
      .Case([&](arith::CmpFOp comparison) {
        // The two dialects number their predicates alike.
        return LLVM::FCmpOp::create(
            builder, LLVM::FCmpPredicate(comparison.getPredicate()), a, b);
      })
      .Case([&](math::AbsFOp) { return LLVM::FAbsOp::create(builder, a); })
      .Case([&](math::CopySignOp) {
        return LLVM::CopySignOp::create(builder, a, b);
      })
      .Case(
          [&](math::FmaOp) { return LLVM::FMAOp::create(builder, a, x[1], b); })
      .Case([&](math::SqrtOp) { return LLVM::SqrtOp::create(builder, a); })
      .Case([&](math::FloorOp) { return LLVM::FFloorOp::create(builder, a); })
      .Case([&](math::CeilOp) { return LLVM::FCeilOp::create(builder, a); })
      .Case([&](math::TruncOp) { return LLVM::FTruncOp::create(builder, a); })
      .Case([&](math::RoundEvenOp) {
        return LLVM::RoundEvenOp::create(builder, a);
      })
      .Case([&](math::ClampFOp) {
        return LLVM::MinimumOp::create(
            builder, LLVM::MaximumOp::create(builder, a, x[1]), b);
      })
      .Case([&](math::FPowIOp) {
        if (b.getType().getIntOrFloatBitWidth() <= 32)
          return callLibdevice("powi", {a, builder.resize(b, 32)}, builder);
        return callLibdevice(
            "pow", {a, LLVM::SIToFPOp::create(builder, a.getType(), b)},
            builder);
      })
      .Case<math::IsNaNOp, math::IsInfOp, math::IsFiniteOp, math::IsNormalOp>(
          [&](Operation *) { return classify(op, a, builder); })
      .Default([&](Operation *) {
        StringRef name = op->getName().stripDialect();
        return callLibdevice(llvm::StringSwitch<StringRef>(name)
                                 .Case("remf", "fmod")
                                 .Case("powf", "pow")
                                 .Default(name),
                             x, builder);
      });
}

static Value convertInteger(Operation *op, Value x, Type to,
                            ThreadBuilder &builder) {
  bool isSigned = isa<arith::SIToFPOp>(op);
  unsigned bits = x.getType().getIntOrFloatBitWidth();
  // Only bf16 has the range to show a second rounding, so it goes by way of an
  // f64, into whose last bit whatever does not fit is folded.
  Type via = to.isF64() || (to.isBF16() && bits > 16) ? builder.getF64Type()
                                                      : builder.getF32Type();
  if (to.isBF16() && bits == 64) {
    Value size =
        isSigned ? LLVM::AbsOp::create(builder, x.getType(), x, false) : x;
    Value hasDust = builder.compare(LLVM::ICmpPredicate::ne,
                                    builder.apply<LLVM::AndOp>(x, 0x7FF), 0);
    Value isLarge =
        builder.compare(LLVM::ICmpPredicate::uge, size, int64_t(1) << 53);
    Value odd =
        builder.apply<LLVM::OrOp>(builder.apply<LLVM::AndOp>(x, ~0x7FF), 0x800);
    x = builder.select(builder.both(hasDust, isLarge), odd, x);
  }
  Value real = isSigned ? Value(LLVM::SIToFPOp::create(builder, via, x))
                        : Value(LLVM::UIToFPOp::create(builder, via, x));
  return convertFloat(real, via, to, builder);
}

Results mlir::kernel::lowerFloatArithmetic(Operation *op,
                                           ArrayRef<Value> operands,
                                           ThreadBuilder &builder) {
  Type from = getElementTypeOrSelf(op->getOperand(0)),
       to = getElementTypeOrSelf(op->getResult(0));
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return {convertFloat(operands[0], from, to, builder)};
  if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
    return {convertInteger(op, operands[0], to, builder)};

  unsigned bits = from.getIntOrFloatBitWidth();
  bool isNative = bits > 16 || (bits == 16 && hasHalfInstruction(op));
  Type wide = isNative ? from : builder.getF32Type();
  SmallVector<Value, 3> x;
  for (auto [operand, type] : llvm::zip(operands, op->getOperandTypes()))
    x.push_back(getElementTypeOrSelf(type) == from
                    ? convertFloat(operand, from, wide, builder)
                    : operand);
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return {builder.intrinsic(isa<arith::FPToSIOp>(op) ? "llvm.fptosi.sat"
                                                       : "llvm.fptoui.sat",
                              to, x)};

  Results results = isa<math::SincosOp>(op)
                        ? Results{callLibdevice("sin", x, builder),
                                  callLibdevice("cos", x, builder)}
                        : Results{compute(op, x, builder)};
  if (to == from)
    for (Value &result : results)
      result = convertFloat(result, wide, to, builder);
  return results;
}

Value mlir::kernel::lowerPair(Operation *op, ArrayRef<Value> low,
                              ArrayRef<Value> high, ThreadBuilder &builder) {
  Type from = getElementTypeOrSelf(op->getOperand(0));
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return convertPair(low[0], high[0], from,
                       getElementTypeOrSelf(op->getResult(0)), builder);
  if (!(from.isF16() || from.isBF16()) || !hasHalfInstruction(op))
    return {};
  SmallVector<Value, 3> pairs;
  for (auto [a, b] : llvm::zip(low, high))
    pairs.push_back(joinPair(a, b, builder));
  return compute(op, pairs, builder);
}
