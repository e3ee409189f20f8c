//===- NarrowFloats.h - Floats of 8 and 16 bits, as PTX converts them -----===//
//
// `APFloat` gives the same answers, at ten times the cost for each element.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_SIMULATOR_NARROWFLOATS_H
#define KERNEL_SIMULATOR_NARROWFLOATS_H

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace kernelopt::sim {

struct NarrowFloat {
  int exponentBits;
  int fractionBits;
  /// The bits of the largest finite value. Any above it but infinity are NaN.
  uint32_t largest;
  /// Whether what is too large becomes `largest`, and not infinity.
  bool saturates;

  constexpr uint32_t getSignBit() const {
    return 1U << (exponentBits + fractionBits);
  }
  constexpr int getLeastExponent() const {
    return 2 - (1 << (exponentBits - 1));
  }

  /// Rounds to nearest even.
  uint32_t encode(double value) const {
    if (std::isnan(value))
      return getSignBit() - 1;
    auto bits = std::bit_cast<uint64_t>(std::abs(value));
    int exponent = std::clamp(static_cast<int>(bits >> 52) - 1023,
                              getLeastExponent(), 1 << exponentBits);
    // Adding a power of two whose last place is the format's does the rounding,
    // and leaves the significand in the low bits. Its leading one, and any
    // carry, then add to the exponent.
    double shifter = getPowerOfTwo(exponent - fractionBits + 52);
    uint64_t magnitude =
        std::bit_cast<uint64_t>(std::abs(value) + shifter) -
        std::bit_cast<uint64_t>(shifter) +
        (static_cast<uint64_t>(exponent - getLeastExponent()) << fractionBits);
    return std::min<uint64_t>(magnitude, saturates ? largest : largest + 1) |
           (std::signbit(value) ? getSignBit() : 0);
  }

  double decode(uint32_t bits) const {
    uint32_t magnitude = bits & (getSignBit() - 1);
    uint32_t one = 1U << fractionBits;
    uint32_t fraction = magnitude & (one - 1);
    int field = static_cast<int>(magnitude >> fractionBits);
    double value = (field ? one + fraction : fraction) *
                   getPowerOfTwo(getLeastExponent() + std::max(field, 1) - 1 -
                                 fractionBits);
    if (magnitude > largest)
      value = fraction ? std::numeric_limits<double>::quiet_NaN()
                       : std::numeric_limits<double>::infinity();
    return bits & getSignBit() ? -value : value;
  }

private:
  static double getPowerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }
};

constexpr NarrowFloat f16 = {5, 10, 0x7bff, false};
constexpr NarrowFloat bf16 = {8, 7, 0x7f7f, false};
constexpr NarrowFloat e4m3 = {4, 3, 0x7e, true};
constexpr NarrowFloat e5m2 = {5, 2, 0x7b, true};

/// What an instruction with `.ftz` makes of its operands and its result.
inline float flushSubnormal(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value)
                                                : value;
}

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_NARROWFLOATS_H
