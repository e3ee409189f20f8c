//===- Pairs.cpp - Narrow values, two to an instruction -------------------===//

#include "Pairs.h"

using namespace mlir;
using namespace mlir::kernel;

static unsigned getWidth(Value scalar) {
  return scalar.getType().getIntOrFloatBitWidth();
}

static int64_t getLength(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

static Value makeVector(ArrayRef<Value> values, ThreadBuilder &builder) {
  Value vector = LLVM::PoisonOp::create(
      builder, VectorType::get(std::ssize(values), values[0].getType()));
  for (auto [i, value] : llvm::enumerate(values))
    vector = LLVM::InsertElementOp::create(builder, vector, value,
                                           builder.i32(int64_t(i)));
  return vector;
}

/// The vector that `value` was taken from, if any, and its position there.
static std::pair<Value, int64_t> findOrigin(Value value) {
  while (auto cast = value.getDefiningOp<LLVM::BitcastOp>())
    value = cast.getArg();
  auto extract = value.getDefiningOp<LLVM::ExtractElementOp>();
  APInt position;
  if (!extract ||
      !matchPattern(extract.getPosition(), m_ConstantInt(&position)))
    return {};
  return {extract.getVector(), position.getSExtValue()};
}

Value mlir::kernel::joinPair(Value low, Value high, ThreadBuilder &builder) {
  if (!isPacked(low, high))
    return makeVector({low, high}, builder);
  auto [vector, position] = findOrigin(low);
  if (int64_t pairs = getLength(vector) / 2; pairs > 1) {
    Type wide = builder.getIntegerType(2 * getWidth(low));
    vector = LLVM::ExtractElementOp::create(
        builder, builder.bitcast(vector, VectorType::get(pairs, wide)),
        builder.i32(position / 2));
  }
  return builder.bitcast(vector, VectorType::get(2, low.getType()));
}

bool mlir::kernel::isPacked(Value low, Value high) {
  auto [vector, position] = findOrigin(low);
  return vector && getLength(vector) % 2 == 0 && position % 2 == 0 &&
         findOrigin(high) == std::pair(vector, position + 1);
}

Value mlir::kernel::getHalf(Value pair, unsigned half, ThreadBuilder &builder) {
  return LLVM::ExtractElementOp::create(builder, pair, builder.i32(half));
}

Value mlir::kernel::joinBits(ArrayRef<Value> values, ThreadBuilder &builder) {
  unsigned width = getWidth(values[0]);
  if (values.size() == 1 && width <= 32)
    return builder.getBits(values[0]);
  if (width >= 32)
    return builder.bitcast(
        makeVector(values, builder),
        VectorType::get(std::ssize(values) * width / 32, builder.getI32Type()));
  SmallVector<Value> wider;
  for (size_t i = 0; i < values.size(); i += 2)
    wider.push_back(builder.bitcast(joinPair(values[i], values[i + 1], builder),
                                    builder.getIntegerType(2 * width)));
  return joinBits(wider, builder);
}

SmallVector<Value> mlir::kernel::shufflePacked(ArrayRef<Value> values,
                                               Value lane, NVVM::ShflKind kind,
                                               ThreadBuilder &builder) {
  unsigned width = getWidth(values[0]);
  size_t perWord = width == 8 || width == 16 ? 32 / width : 1;
  SmallVector<Value> results;
  while (!values.empty()) {
    size_t count = std::min(perWord, llvm::bit_floor(values.size()));
    if (count == 1) {
      results.push_back(builder.shuffle(values[0], lane, kind));
    } else {
      Value moved = builder.bitcast(
          builder.shuffle(joinBits(values.take_front(count), builder), lane,
                          kind),
          VectorType::get(int64_t(count), values[0].getType()));
      for (size_t i = 0; i < count; ++i)
        results.push_back(LLVM::ExtractElementOp::create(
            builder, moved, builder.i32(int64_t(i))));
    }
    values = values.drop_front(count);
  }
  return results;
}
