//===- ConvertFloats.cpp - Casts between float types ----------------------===//
//
// LLVM has no 8-bit floats. From sm_89 they convert by `cvt`; before that, by
// integer arithmetic with the same results.
//
//===----------------------------------------------------------------------===//

#include "Pairs.h"

using namespace mlir;
using namespace mlir::kernel;
using enum LLVM::ICmpPredicate;

static Value widenToHalf(Value byte, Type from, ThreadBuilder &builder) {
  Type half = builder.getF16Type();
  Value bits = builder.resize(byte, 16, /*isSigned=*/false);
  if (isa<Float8E5M2Type>(from))
    return builder.bitcast(builder.apply<LLVM::ShlOp>(bits, 8), half);
  if (builder.target.has(Feature::Float8)) {
    Value pair = NVVM::ConvertF8x2ToF16x2Op::create(
        builder, VectorType::get(2, half),
        builder.bitcast(bits, VectorType::get(2, builder.getI8Type())),
        /*relu=*/false, from);
    return LLVM::ExtractElementOp::create(builder, pair, builder.i32(0));
  }
  // Under a half's exponent bias, the same fields give 2^-8 of the value.
  Value size = builder.apply<LLVM::AndOp>(bits, 0x7F);
  Value sign =
      builder.apply<LLVM::ShlOp>(builder.apply<LLVM::AndOp>(bits, 0x80), 8);
  Value small = builder.bitcast(
      builder.apply<LLVM::OrOp>(sign, builder.apply<LLVM::ShlOp>(size, 7)),
      half);
  return builder.select(
      builder.compare(eq, size, 0x7F),
      builder.bitcast(builder.constant(bits.getType(), 0x7FFF), half),
      builder.apply<LLVM::FMulOp>(small, builder.real(half, 256)));
}

static Value narrowToByte(Value single, Type to, ThreadBuilder &builder) {
  if (builder.target.has(Feature::Float8))
    return builder.resize(NVVM::ConvertF32x2ToF8x2Op::create(
                              builder, builder.getI16Type(), single, single,
                              NVVM::FPRoundingMode::RN,
                              NVVM::SaturationMode::SATFINITE,
                              /*relu=*/false, to),
                          8);
  bool isE4M3 = isa<Float8E4M3FNType>(to);
  int fraction = isE4M3 ? 3 : 2, bias = isE4M3 ? 7 : 15,
      dropped = 23 - fraction;
  Type type = single.getType();
  Value size =
      LLVM::MinNumOp::create(builder, LLVM::FAbsOp::create(builder, single),
                             builder.real(type, isE4M3 ? 448 : 57344));
  // Round to nearest even, then rebias.
  Value bits = builder.getBits(size);
  Value isOdd =
      builder.apply<LLVM::AndOp>(builder.apply<LLVM::LShrOp>(bits, dropped), 1);
  Value rounded = builder.apply<LLVM::AddOp>(
      builder.apply<LLVM::AddOp>(bits, isOdd), (1 << (dropped - 1)) - 1);
  Value normal = builder.apply<LLVM::SubOp>(
      builder.apply<LLVM::LShrOp>(rounded, dropped), (127 - bias) << fraction);
  // Adding a number whose last place is the subnormals' does their rounding.
  Value subnormal = builder.getBits(builder.apply<LLVM::FAddOp>(
      size, builder.real(type, std::ldexp(1.0, 24 - bias - fraction))));
  Value code = builder.select(builder.compare(ult, bits, (128 - bias) << 23),
                              subnormal, normal);
  Value sign = builder.apply<LLVM::AndOp>(
      builder.apply<LLVM::LShrOp>(builder.getBits(single), 24), 0x80);
  Value isNaN =
      LLVM::FCmpOp::create(builder, LLVM::FCmpPredicate::uno, single, single);
  return builder.resize(builder.select(isNaN, builder.i32(0x7F),
                                       builder.apply<LLVM::OrOp>(code, sign)),
                        8);
}

/// An inexact result gets an odd last bit, so that rounding it again, to fewer
/// bits, gives what rounding once would.
static Value roundToOddSingle(Value real, ThreadBuilder &builder) {
  Value nearest = LLVM::FPTruncOp::create(builder, builder.getF32Type(), real);
  Value back = LLVM::FAbsOp::create(
      builder, LLVM::FPExtOp::create(builder, real.getType(), nearest));
  Value size = LLVM::FAbsOp::create(builder, real);
  auto holds = [&](LLVM::FCmpPredicate predicate) {
    return builder.resize(LLVM::FCmpOp::create(builder, predicate, back, size),
                          32, false);
  };
  Value truncated = builder.apply<LLVM::SubOp>(builder.getBits(nearest),
                                               holds(LLVM::FCmpPredicate::ogt));
  return builder.bitcast(
      builder.apply<LLVM::OrOp>(truncated, holds(LLVM::FCmpPredicate::one)),
      builder.getF32Type());
}

Value mlir::kernel::convertFloat(Value value, Type from, Type to,
                                 ThreadBuilder &builder) {
  unsigned before = from.getIntOrFloatBitWidth(),
           after = to.getIntOrFloatBitWidth();
  Type single = builder.getF32Type();
  if (from == to)
    return value;
  if (before == 8)
    return convertFloat(widenToHalf(value, from, builder), builder.getF16Type(),
                        to, builder);
  if (before == 16 && !to.isF32())
    return convertFloat(convertFloat(value, from, single, builder), single, to,
                        builder);
  if (before == 64 && !to.isF32())
    return convertFloat(roundToOddSingle(value, builder), single, to, builder);
  if (after == 8)
    return narrowToByte(value, to, builder);
  if (before < after)
    return LLVM::FPExtOp::create(builder, to, value);
  return LLVM::FPTruncOp::create(builder, to, value);
}

Value mlir::kernel::convertPair(Value low, Value high, Type from, Type to,
                                ThreadBuilder &builder) {
  Type half = builder.getF16Type(), single = builder.getF32Type();
  unsigned before = from.getIntOrFloatBitWidth(),
           after = to.getIntOrFloatBitWidth();
  if (before == 64 || after == 64 ||
      (std::min(before, after) == 8 && !builder.target.has(Feature::Float8)))
    return {};
  auto goOn = [&](Value pair, Type type) {
    return type == to
               ? pair
               : convertPair(getHalf(pair, 0, builder),
                             getHalf(pair, 1, builder), type, to, builder);
  };
  if (before == 8)
    return goOn(NVVM::ConvertF8x2ToF16x2Op::create(
                    builder, VectorType::get(2, half),
                    joinPair(low, high, builder), /*relu=*/false, from),
                half);
  if (from.isBF16() && isPacked(low, high)) {
    // One instruction each; the hardware's own first moves the high half down.
    Value word = joinBits({low, high}, builder);
    low = builder.bitcast(builder.apply<LLVM::ShlOp>(word, 16), single);
    high = builder.bitcast(builder.apply<LLVM::AndOp>(word, -0x10000), single);
    return goOn(joinPair(low, high, builder), single);
  }
  low = convertFloat(low, from, single, builder);
  high = convertFloat(high, from, single, builder);
  if (after == 8)
    return NVVM::ConvertF32x2ToF8x2Op::create(
        builder, VectorType::get(2, builder.getI8Type()), high, low,
        NVVM::FPRoundingMode::RN, NVVM::SaturationMode::SATFINITE,
        /*relu=*/false, to);
  Value singles = joinPair(low, high, builder);
  if (after == 32)
    return singles;
  return LLVM::FPTruncOp::create(builder, VectorType::get(2, to), singles);
}
