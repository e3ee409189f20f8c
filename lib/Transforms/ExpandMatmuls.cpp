//===- ExpandMatmuls.cpp - Batches, precisions and scales, as plain dots --===//

#include "Normalization.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Diagnostics.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;

//===----------------------------------------------------------------------===//
// Scales
//===----------------------------------------------------------------------===//

/// Repeats each element `count` times, along a new axis after `axis`.
static Value repeat(Value tile, unsigned axis, int64_t count,
                    CompositeBuilder &builder) {
  SmallVector<int64_t> shape(getTileShape(tile.getType()));
  shape.insert(shape.begin() + axis + 1, 1);
  tile = builder.reshape(tile, shape);
  shape[axis + 1] = count;
  return builder.broadcast(tile, shape);
}

/// An E2M1's exponent and fraction, put at the low end of a wider exponent and
/// the high end of its fraction, give its value times a power of two. That
/// holds for the subnormal 0.5 too.
static Value unpack(Value pairs, unsigned axis, FloatType type,
                    CompositeBuilder &builder) {
  Value codes = builder.resizeUnsigned(repeat(pairs, axis, 2, builder), 16);
  Value halves = builder.getPositions(getTileShape(codes.getType()), axis + 1);
  codes = builder.apply<arith::ShRUIOp>(
      codes, builder.resize(builder.apply<arith::ShLIOp>(halves, 2), 16));
  Value size = builder.apply<arith::ShLIOp>(
      builder.apply<arith::AndIOp>(codes, 7), type.getFPMantissaWidth() - 2);
  Value sign =
      builder.apply<arith::ShLIOp>(builder.apply<arith::AndIOp>(codes, 8), 12);
  Value small = builder.bitcast(builder.apply<arith::OrIOp>(sign, size), type);
  int bias = APFloat::semanticsMaxExponent(type.getFloatSemantics());
  return builder.apply<arith::MulFOp>(
      small, builder.floatConstant(small.getType(), std::ldexp(1.0, bias - 1)));
}

/// An E8M0 is a bf16's exponent, but for its two ends.
static Value decodeScales(Value scales, CompositeBuilder &builder) {
  if (!getElementTypeOrSelf(scales).isInteger())
    return scales;
  Value bits =
      builder.apply<arith::ShLIOp>(builder.resizeUnsigned(scales, 16), 7);
  // The leading bit of a fraction turns 0 into 2^-127, and infinity into NaN.
  Value isAtEnd = builder.compare(arith::CmpIPredicate::ule,
                                  builder.apply<arith::AddIOp>(scales, 1), 1);
  return builder.bitcast(
      builder.select(isAtEnd, builder.apply<arith::OrIOp>(bits, 0x40), bits),
      builder.getBF16Type());
}

static Value dequantize(ScaledMatmulOp op, unsigned operand, FloatType type,
                        CompositeBuilder &builder) {
  SmallVector<int64_t> shape = op.getUnpackedShape(operand);
  Value values = op.getOperand(operand);
  if (std::optional<unsigned> axis = op.getPackedAxis(operand))
    values = builder.reshape(unpack(values, *axis, type, builder), shape);
  values = builder.convertFloats(values, type);
  Value scales = operand ? op.getBScale() : op.getAScale();
  if (!scales)
    return values;

  scales = builder.convertFloats(decodeScales(scales, builder), type);
  SmallVector<int64_t> groups(getTileShape(scales.getType()));
  unsigned last = shape.size() - 1, inner = last - operand;
  if (operand) {
    auto order = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
    std::swap(order[last], order[inner]);
    std::swap(groups[last], groups[inner]);
    scales = TransposeOp::create(builder, RankedTensorType::get(groups, type),
                                 scales, order);
  }
  scales = repeat(scales, inner, shape[inner] / groups[inner], builder);
  return builder.apply<arith::MulFOp>(values, builder.reshape(scales, shape));
}

static void expandScales(ScaledMatmulOp op) {
  CompositeBuilder builder(op);
  FloatType type = getElementTypeOrSelf(op.getA()).isF16() ||
                           getElementTypeOrSelf(op.getB()).isF16()
                       ? builder.getF16Type()
                       : builder.getBF16Type();
  Value a = dequantize(op, 0, type, builder);
  Value b = dequantize(op, 1, type, builder);
  op->replaceAllUsesWith(MatmulOp::create(
      builder, op.getType(), a, b, op.getC(), Precision::IEEE, IntegerAttr()));
  op.erase();
}

//===----------------------------------------------------------------------===//
// Precisions and batches
//===----------------------------------------------------------------------===//

/// `count` narrow floats whose sum is close to `value`, the largest first.
static SmallVector<Value> split(Value value, unsigned count, bool isTf32,
                                CompositeBuilder &builder) {
  SmallVector<Value> parts;
  while (true) {
    // The tensor cores drop the low bits of a tf32 themselves.
    parts.push_back(
        isTf32 ? value : builder.convertFloats(value, builder.getBF16Type()));
    if (parts.size() == count)
      return parts;
    constexpr int64_t tf32Bits = ~int64_t(0x1FFF);
    Value taken =
        isTf32 ? builder.bitcast(builder.apply<arith::AndIOp>(
                                     builder.getBits(value), tf32Bits),
                                 builder.getF32Type())
               : builder.convertFloats(parts.back(), builder.getF32Type());
    value = builder.apply<arith::SubFOp>(value, taken);
  }
}

static Value multiplyMatrices(Value a, Value b, Value c, Precision precision,
                              CompositeBuilder &builder) {
  bool isTf32 = precision == Precision::TF32 || precision == Precision::TF32x3;
  auto dot = [&](Value left, Value right, Value accumulator) -> Value {
    return DotOp::create(builder, c.getType(), left, right, accumulator,
                         /*transpose_a=*/false, /*transpose_b=*/false, isTf32);
  };
  if (precision == Precision::IEEE || precision == Precision::TF32)
    return dot(a, b, c);

  // The product of parts i and j is about as small as part i + j. Those that
  // are no smaller than the last part are summed, from the smallest up.
  unsigned count = precision == Precision::BF16x6 ? 3 : 2;
  SmallVector<Value> left = split(a, count, isTf32, builder);
  SmallVector<Value> right = split(b, count, isTf32, builder);
  Value zero = builder.zero(c.getType()), small = zero;
  for (unsigned order = count - 1; order > 0; --order)
    for (unsigned j = 0; j <= order; ++j)
      small = dot(left[order - j], right[j], small);
  // An infinite operand leaves a NaN as its second part.
  Value isNumber =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, small, small);
  return builder.apply<arith::AddFOp>(
      dot(left[0], right[0], builder.select(isNumber, small, zero)), c);
}

static Value multiply(Value a, Value b, Value c, Precision precision,
                      CompositeBuilder &builder) {
  ArrayRef<int64_t> shape = getTileShape(c.getType());
  if (shape.size() == 2)
    return multiplyMatrices(a, b, c, precision, builder);
  bool isZero = matchPattern(c, m_AnyZeroFloat()) || matchPattern(c, m_Zero());
  SmallVector<Value> results;
  for (int64_t i : llvm::seq(shape.front())) {
    Value left = builder.slice(a, 0, i), right = builder.slice(b, 0, i);
    Value accumulator =
        isZero ? builder.zero(RankedTensorType::get(shape.drop_front(),
                                                    getElementTypeOrSelf(c)))
               : builder.slice(c, 0, i);
    results.push_back(multiply(left, right, accumulator, precision, builder));
  }
  return builder.stack(results, 0);
}

static void expand(MatmulOp op) {
  CompositeBuilder builder(op);
  Value a = op.getA(), b = op.getB(), c = op.getC();
  Type element = getElementTypeOrSelf(a), result = getElementTypeOrSelf(c);
  Precision precision = element.isF32() ? op.getPrecision() : Precision::IEEE;
  if (result.isF16())
    c = builder.convertFloats(c, builder.getF32Type());

  Value sums;
  std::optional<uint64_t> imprecise = op.getImpreciseK();
  if (!imprecise || !element.isFloat(8)) {
    sums = multiply(a, b, c, precision, builder);
  } else if (*imprecise >= uint64_t(getTileShape(a.getType()).back())) {
    sums = builder.apply<arith::AddFOp>(
        multiply(a, b, builder.zero(c.getType()), precision, builder), c);
  } else {
    a = builder.convertFloats(a, builder.getF16Type());
    b = builder.convertFloats(b, builder.getF16Type());
    sums = multiply(a, b, c, precision, builder);
  }
  op.replaceAllUsesWith(result.isF16() ? builder.convertFloats(sums, result)
                                       : sums);
  op.erase();
}

LogicalResult mlir::kernel::expandMatmuls(FuncOp kernel) {
  kernel.walk(expandScales);
  constexpr int64_t mostInBatches = 1024;
  int64_t inBatches = 0;
  auto expandWithinLimit = [&](MatmulOp op) -> WalkResult {
    ArrayRef<int64_t> batch = op.getType().getShape().drop_back(2);
    inBatches += batch.empty() ? 0 : ShapedType::getNumElements(batch);
    if (inBatches > mostInBatches)
      return LogicalResult(report(op.getLoc(), Tag::Limit,
                                  "a kernel's batches have at most " +
                                      Twine(mostInBatches) +
                                      " matrices in all; use a loop"));
    expand(op);
    return success();
  };
  return failure(kernel.walk(expandWithinLimit).wasInterrupted());
}
