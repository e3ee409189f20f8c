//===- TensorCore.cpp - The arithmetic of one warp's matmul ---------------===//

#include "TensorCore.h"

#include "NarrowFloats.h"

#include <cstring>
#include <vector>

using namespace kernelopt;
using namespace kernelopt::sim;

namespace {
struct Numbers {
  std::array<double, lineBytes> values;
  /// As the exponent field has them; a zero's is far below any other.
  std::array<int16_t, lineBytes> exponents;
};
} // namespace

constexpr int leastSingleExponent = -126, zeroExponent = -400;

static int getExponent(double value, int least) {
  if (value == 0)
    return zeroExponent;
  int field = static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7ff);
  return std::clamp(field - 1023, least, -zeroExponent);
}

static Numbers decode(const Line &line, ElementType type) {
  const NarrowFloat &format = type == ElementType::F16        ? f16
                              : type == ElementType::F8E4M3FN ? e4m3
                              : type == ElementType::F8E5M2   ? e5m2
                                                              : bf16;
  constexpr uint32_t tf32Bits = 0xffffe000;
  Numbers numbers = {};
  size_t bytes = getBytes(type);
  for (size_t k = 0; k < lineBytes / bytes; ++k) {
    uint32_t bits = 0;
    std::memcpy(&bits, &line[k * bytes], bytes);
    numbers.values[k] = type == ElementType::F32
                            ? std::bit_cast<float>(bits & tf32Bits)
                            : format.decode(bits);
    numbers.exponents[k] = static_cast<int16_t>(
        getExponent(numbers.values[k], format.getLeastExponent()));
  }
  return numbers;
}

/// Rounds toward zero, except that what is too large becomes infinite.
static float cut(double value, int fractionBits) {
  if (std::abs(value) >= 0x1p128)
    return static_cast<float>(value);
  auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (std::abs(std::bit_cast<float>(bits)) > std::abs(value))
    --bits;
  return std::bit_cast<float>(bits & ~0U << (23 - fractionBits));
}

template <size_t K>
static float accumulate(const Numbers &a, const Numbers &b, float sum) {
  constexpr int alignedBits = K == lineBytes ? 13 : 25;
  int largest = getExponent(sum, leastSingleExponent);
  double exact = sum;
  for (size_t k = 0; k < K; ++k) {
    largest = std::max(largest, a.exponents[k] + b.exponents[k]);
    exact += a.values[k] * b.values[k];
  }
  if (!std::isfinite(exact))
    return std::isnan(exact) ? std::bit_cast<float>(0x7fffffff)
                             : static_cast<float>(exact);
  auto scale = std::bit_cast<double>(
      static_cast<uint64_t>(1023 + alignedBits - largest) << 52);
  int64_t total = static_cast<int32_t>(sum * scale);
  for (size_t k = 0; k < K; ++k)
    total += static_cast<int32_t>(a.values[k] * b.values[k] * scale);
  return cut(static_cast<double>(total) / scale, std::min(alignedBits, 23));
}

static void multiplyIntegers(std::span<const Line> a, std::span<const Line> b,
                             std::span<uint32_t> accumulator) {
  uint32_t *sum = accumulator.data();
  for (const Line &row : a) {
    for (const Line &column : b) {
      for (size_t k = 0; k < lineBytes; ++k)
        *sum += static_cast<int8_t>(row[k]) * static_cast<int8_t>(column[k]);
      ++sum;
    }
  }
}

void sim::multiply(std::span<const Line> a, ElementType aType,
                   std::span<const Line> b, ElementType bType,
                   std::span<uint32_t> accumulator) {
  if (aType == ElementType::I8)
    return multiplyIntegers(a, b, accumulator);
  size_t bytes = getBytes(aType);
  auto add = bytes == 1   ? accumulate<lineBytes>
             : bytes == 2 ? accumulate<lineBytes / 2>
                          : accumulate<lineBytes / 4>;
  std::vector<Numbers> columns;
  for (const Line &column : b)
    columns.push_back(decode(column, bType));
  uint32_t *sum = accumulator.data();
  for (const Line &line : a) {
    Numbers row = decode(line, aType);
    for (const Numbers &column : columns) {
      *sum =
          std::bit_cast<uint32_t>(add(row, column, std::bit_cast<float>(*sum)));
      ++sum;
    }
  }
}
