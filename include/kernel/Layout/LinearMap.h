//===- LinearMap.h - Linear maps between bit vectors ----------------------===//
//
// A map is linear over GF(2) if f(a ^ b) = f(a) ^ f(b), so the images of the
// powers of two, its bases, determine it. With bases {1, 2, 5, 10}:
//
//   f(0b0110) = 2 ^ 5 = 7
//
// Extents are powers of two, so the row-major number of an element is its
// coordinates' bits side by side. Transposing permutes those bits, reducing
// drops some, and swizzling XORs some into others: all are such maps.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LAYOUT_LINEARMAP_H
#define KERNEL_LAYOUT_LINEARMAP_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace mlir::kernel {

/// 0b0110'1100 gives 0b0000'0100.
constexpr uint32_t lowestOne(uint32_t bits) { return bits & -bits; }
/// 0b0110'1100 gives 0b0000'1100.
constexpr uint32_t lowestRunOfOnes(uint32_t bits) {
  return bits & ~(bits + lowestOne(bits));
}
/// 3 gives 0b0000'0111.
constexpr uint32_t lowOnes(unsigned count) {
  return (uint64_t(1) << count) - 1;
}

class LinearMap {
public:
  LinearMap() = default;
  explicit LinearMap(ArrayRef<uint32_t> bases) : bases(bases) {}
  static LinearMap identity(unsigned bits);

  ArrayRef<uint32_t> getBases() const { return bases; }
  unsigned getInputBits() const { return bases.size(); }
  uint32_t operator()(uint32_t input) const;

  /// The map that applies this one, and then `next`.
  LinearMap then(const LinearMap &next) const;
  /// The smallest input that gives `output`, if any does.
  std::optional<uint32_t> solve(uint32_t output) const;
  /// A map g with (*this)(g(y)) = y for every y below 2^`outputBits`, if this
  /// one reaches them all.
  std::optional<LinearMap> invert(unsigned outputBits) const;

  /// The input bits that change nothing, as a mask.
  uint32_t getIgnoredBits() const;
  /// The output bits that can be set, as a mask.
  uint32_t getReachedBits() const;

  bool operator==(const LinearMap &other) const = default;

private:
  SmallVector<uint32_t, 10> bases;
};

/// The powers of two that add up to `mask`, smallest first.
SmallVector<uint32_t, 10> splitBits(uint32_t mask);

} // namespace mlir::kernel

#endif // KERNEL_LAYOUT_LINEARMAP_H
