//===- SwizzleTest.cpp - Swizzles against a model of the banks ------------===//

#include "RandomLayouts.h"

#include "kernel/Layout/Swizzle.h"

#include <gtest/gtest.h>

#include <bit>
#include <map>
#include <set>

using namespace mlir;
using namespace mlir::kernel;

namespace {

/// The most words that one bank must serve for one phase of one warp's access
/// of `vectorBytes` a lane. A phase is as many lanes as cover 128 bytes.
size_t countPasses(const LinearLayout &layout, const LinearMap &swizzle,
                   unsigned elementBytes, unsigned vectorBytes) {
  unsigned phase = 128 / std::max(vectorBytes, 4U);
  unsigned threads = 1U << layout.getThreads().getInputBits();
  size_t worst = 0;
  for (unsigned reg = 0; reg < layout.getRegisterCount(); ++reg) {
    for (unsigned first = 0; first < threads; first += phase) {
      std::map<unsigned, std::set<unsigned>> banks;
      for (unsigned thread = first; thread < first + phase; ++thread) {
        uint32_t element =
            layout.getThreads()(thread) ^ layout.getRegisters()(reg);
        unsigned begin = swizzle(element) * elementBytes & ~(vectorBytes - 1);
        for (unsigned byte = begin; byte < begin + vectorBytes; byte += 4)
          banks[byte / 4 % 32].insert(byte / 4);
      }
      for (const auto &[bank, words] : banks)
        worst = std::max(worst, words.size());
    }
  }
  return worst;
}

struct SwizzleTest : testing::TestWithParam<unsigned> {
  RandomLayouts random{GetParam()};
  unsigned tileBits = random.below(12), warpBits = random.below(3);
  unsigned elementBytes = 1U << random.below(4);
  LinearLayout stored = random.drawLayout(tileBits, warpBits);
  LinearLayout loaded = random.drawLayout(tileBits, warpBits);
  LinearMap swizzle = chooseSwizzle(stored, loaded, elementBytes);
  uint32_t sharedRegisters =
      stored.getRegisterBits() & loaded.getRegisterBits();
  unsigned vectorBytes =
      std::min(16U, elementBytes << std::popcount(sharedRegisters));
};

TEST(SwizzleExample, CuresTheConflictsOfATranspose) {
  LinearLayout rows(10, {1, 2, 4, 8, 16});
  LinearLayout columns(10, {32, 64, 128, 256, 512});
  EXPECT_EQ(countPasses(columns, LinearMap::identity(10), 4, 4), 32U);
  EXPECT_EQ(countPasses(columns, chooseSwizzle(rows, columns, 4), 4, 4), 1U);
}

TEST_P(SwizzleTest, IsAPermutation) {
  std::set<uint32_t> positions;
  for (uint32_t element = 0; element < 1U << tileBits; ++element)
    positions.insert(swizzle(element));
  EXPECT_EQ(positions.size(), 1U << tileBits);
  EXPECT_LT(*positions.rbegin(), 1U << tileBits);
}

TEST_P(SwizzleTest, KeepsSharedRegistersTogether) {
  uint32_t inVector = vectorBytes / elementBytes - 1;
  for (uint32_t element = 0; element < 1U << tileBits; ++element)
    if (swizzle(element) <= inVector)
      ASSERT_EQ(element & ~sharedRegisters, 0U);
}

TEST_P(SwizzleTest, LeavesNoBankConflictOnEitherSide) {
  EXPECT_EQ(countPasses(stored, swizzle, elementBytes, vectorBytes), 1U);
  EXPECT_EQ(countPasses(loaded, swizzle, elementBytes, vectorBytes), 1U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SwizzleTest, testing::Range(0U, 500U));

} // namespace
