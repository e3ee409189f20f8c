//===- LinearLayoutTest.cpp - Layouts against brute force -----------------===//

#include "RandomLayouts.h"

#include <gtest/gtest.h>

#include <set>

using namespace mlir;
using namespace mlir::kernel;

namespace {

using Elements = std::set<uint32_t>;

uint32_t getElement(const LinearLayout &layout, unsigned thread, unsigned reg) {
  return layout.getThreads()(thread) ^ layout.getRegisters()(reg);
}

/// The elements that the threads from `begin` to `end` hold between them.
Elements getHeld(const LinearLayout &layout, unsigned begin, unsigned end) {
  Elements held;
  for (unsigned thread = begin; thread < end; ++thread)
    for (unsigned reg = 0; reg < layout.getRegisterCount(); ++reg)
      held.insert(getElement(layout, thread, reg));
  return held;
}

struct LinearLayoutTest : testing::TestWithParam<unsigned> {
  RandomLayouts random{GetParam()};
  unsigned tileBits = random.below(10), warpBits = random.below(4);
  unsigned threads = 32U << warpBits;
  LinearLayout layout = random.drawLayout(tileBits, warpBits);
};

TEST(LinearLayoutExample, GivesEachThreadTwoRunsOfFour) {
  LinearLayout layout = LinearLayout::distribute(splitBits(1023), 3, 2);
  EXPECT_EQ(getHeld(layout, 35, 36),
            (Elements{140, 141, 142, 143, 652, 653, 654, 655}));
  EXPECT_EQ(layout.getRegisterBits(), 515U);
  EXPECT_EQ(layout.getLaneBits(), 124U);
  EXPECT_EQ(layout.getWarpBits(), 384U);
}

TEST(LinearLayoutExample, ReplicatesATileSmallerThanTheBlock) {
  LinearLayout layout = LinearLayout::distribute(splitBits(7), 0, 1);
  EXPECT_EQ(layout.getCopyBits(), 0b111000U);
  EXPECT_EQ(getHeld(layout, 45, 46), Elements{5});
}

TEST_P(LinearLayoutTest, GivesEachElementOneOwner) {
  std::vector<unsigned> owners(1U << tileBits);
  for (unsigned thread = 0; thread < threads; ++thread) {
    for (unsigned reg = 0; reg < layout.getRegisterCount(); ++reg) {
      uint32_t element = getElement(layout, thread, reg);
      ASSERT_LT(element, owners.size());
      ASSERT_EQ(layout.findRegister(element), reg);
      ASSERT_EQ(layout.findThread(element), thread & ~layout.getCopyBits());
      owners[element] += !(thread & layout.getCopyBits());
    }
  }
  EXPECT_EQ(owners, std::vector<unsigned>(owners.size(), 1));
}

TEST_P(LinearLayoutTest, ProjectsWithoutMovingData) {
  unsigned newBits = random.below(tileBits + 1);
  LinearMap map(random.drawBits(newBits, tileBits));
  LinearLayout projected = layout.project(map, newBits);
  for (unsigned thread = 0; thread < threads; ++thread) {
    Elements images;
    for (uint32_t element : getHeld(layout, thread, thread + 1))
      images.insert(map(element));
    ASSERT_EQ(getHeld(projected, thread, thread + 1), images);
  }
}

TEST_P(LinearLayoutTest, ExtendsToALayoutThatProjectsBack) {
  unsigned newBits = tileBits + random.below(5);
  LinearMap map(random.drawBits(tileBits, newBits));
  LinearLayout extended = layout.extend(map, random.below(1U << newBits));
  EXPECT_EQ(extended.project(map, tileBits), layout);
  // No thread holds a copy while a new bit is left in the registers.
  EXPECT_FALSE(extended.getCopyBits() &&
               (extended.getRegisterBits() & map.getIgnoredBits()));
}

TEST_P(LinearLayoutTest, CoversWarpsExactlyWhenEachHoldsASuperset) {
  SmallVector<uint32_t> bases(layout.getThreads().getBases());
  std::swap(bases[random.below(bases.size())], bases[random.below(laneBits)]);
  bases[random.below(bases.size())] = 0;
  LinearLayout other(tileBits, bases);
  for (const auto &[a, b] :
       {std::pair(layout, other), std::pair(other, layout)}) {
    bool covers = true;
    for (unsigned first = 0; first < threads; first += 32)
      covers &= std::ranges::includes(getHeld(a, first, first + 32),
                                      getHeld(b, first, first + 32));
    EXPECT_EQ(a.coversWarpsOf(b), covers);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, LinearLayoutTest, testing::Range(0U, 200U));

} // namespace
