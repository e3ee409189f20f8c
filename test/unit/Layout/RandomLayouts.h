//===- RandomLayouts.h - Seeded inputs for the layout tests ---------------===//

#ifndef KERNEL_TEST_LAYOUT_RANDOMLAYOUTS_H
#define KERNEL_TEST_LAYOUT_RANDOMLAYOUTS_H

#include "llvm/ADT/ArrayRef.h"

#include "kernel/Layout/LinearLayout.h"

#include <algorithm>
#include <random>

namespace mlir::kernel {

class RandomLayouts {
public:
  explicit RandomLayouts(unsigned seed) : engine(seed) {}

  uint32_t below(uint32_t end) { return engine() % end; }

  /// Any linear map; its bases may be zero or depend on each other.
  LinearMap drawMap(unsigned inputBits, unsigned outputBits) {
    SmallVector<uint32_t> bases(inputBits);
    for (uint32_t &basis : bases)
      basis = below(1U << outputBits);
    return LinearMap(bases);
  }

  /// `count` bases: the `bits` lowest bits in any order, cut short or mixed
  /// with zeros.
  SmallVector<uint32_t> drawBits(unsigned bits, unsigned count) {
    SmallVector<uint32_t> bases(splitBits((1U << bits) - 1));
    bases.resize(std::max(bits, count), 0);
    std::shuffle(bases.begin(), bases.end(), engine);
    bases.resize(count);
    return bases;
  }

  LinearLayout drawLayout(unsigned tileBits, unsigned warpBits) {
    SmallVector<uint32_t> threads = drawBits(tileBits, laneBits + warpBits);
    if (below(3) == 0)
      threads[below(threads.size())] = 0;
    return {tileBits, threads};
  }

private:
  std::mt19937 engine;
};

} // namespace mlir::kernel

#endif // KERNEL_TEST_LAYOUT_RANDOMLAYOUTS_H
