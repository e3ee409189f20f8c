//===- LinearMap.cpp - Linear maps between bit vectors --------------------===//

#include "kernel/Layout/LinearMap.h"

#include "llvm/ADT/STLExtras.h"

#include <array>
#include <bit>

using namespace mlir;
using namespace mlir::kernel;

LinearMap LinearMap::identity(unsigned bits) {
  return LinearMap(splitBits(lowOnes(bits)));
}

uint32_t LinearMap::operator()(uint32_t input) const {
  uint32_t output = 0;
  for (auto [bit, basis] : llvm::enumerate(bases))
    if (input >> bit & 1)
      output ^= basis;
  return output;
}

LinearMap LinearMap::then(const LinearMap &next) const {
  LinearMap result = *this;
  for (uint32_t &basis : result.bases)
    basis = next(basis);
  return result;
}

std::optional<uint32_t> LinearMap::solve(uint32_t output) const {
  // Gaussian elimination: rows[b] has b as its highest output bit. Taking the
  // bases in order leaves the dependent, higher ones unused.
  struct Row {
    uint32_t output = 0, input = 0;
  };
  std::array<Row, 32> rows;
  auto reduce = [&](Row row) {
    while (row.output) {
      const Row &pivot = rows[std::bit_width(row.output) - 1];
      if (!pivot.output)
        break;
      row = {row.output ^ pivot.output, row.input ^ pivot.input};
    }
    return row;
  };
  for (auto [bit, basis] : llvm::enumerate(bases))
    if (Row row = reduce({basis, 1U << bit}); row.output)
      rows[std::bit_width(row.output) - 1] = row;
  Row rest = reduce({output, 0});
  return rest.output ? std::nullopt : std::optional(rest.input);
}

std::optional<LinearMap> LinearMap::invert(unsigned outputBits) const {
  LinearMap inverse;
  for (unsigned bit = 0; bit < outputBits; ++bit) {
    std::optional<uint32_t> input = solve(1U << bit);
    if (!input)
      return std::nullopt;
    inverse.bases.push_back(*input);
  }
  return inverse;
}

uint32_t LinearMap::getIgnoredBits() const {
  uint32_t mask = 0;
  for (auto [bit, basis] : llvm::enumerate(bases))
    if (!basis)
      mask |= 1U << bit;
  return mask;
}

uint32_t LinearMap::getReachedBits() const {
  uint32_t mask = 0;
  for (uint32_t basis : bases)
    mask |= basis;
  return mask;
}

SmallVector<uint32_t, 10> mlir::kernel::splitBits(uint32_t mask) {
  SmallVector<uint32_t, 10> bits;
  for (; mask; mask ^= lowestOne(mask))
    bits.push_back(lowestOne(mask));
  return bits;
}
