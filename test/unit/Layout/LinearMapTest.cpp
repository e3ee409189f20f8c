//===- LinearMapTest.cpp - Linear maps against brute force ----------------===//

#include "RandomLayouts.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::kernel;

namespace {

/// Each seed draws one map of up to six bits on either side.
struct LinearMapTest : testing::TestWithParam<unsigned> {
  RandomLayouts random{GetParam()};
  unsigned inputBits = random.below(7), outputBits = random.below(7);
  uint32_t inputs = 1U << inputBits, outputs = 1U << outputBits;
  LinearMap map = random.drawMap(inputBits, outputBits);

  std::optional<uint32_t> searchFor(uint32_t output) const {
    for (uint32_t input = 0; input < inputs; ++input)
      if (map(input) == output)
        return input;
    return std::nullopt;
  }
};

TEST(LinearMapExample, XorsTheBasesOfTheSetBits) {
  EXPECT_EQ(LinearMap({1, 2, 5, 10})(0b0110), 7U);
  EXPECT_EQ(LinearMap::identity(32)(0xdeadbeef), 0xdeadbeef);
  EXPECT_EQ(splitBits(0x80000005), (SmallVector<uint32_t>{1, 4, 0x80000000}));
}

TEST_P(LinearMapTest, ComposesInOrder) {
  LinearMap next = random.drawMap(outputBits, 5);
  for (uint32_t input = 0; input < inputs; ++input)
    ASSERT_EQ(map.then(next)(input), next(map(input)));
}

TEST_P(LinearMapTest, SolvesForTheSmallestInput) {
  for (uint32_t output = 0; output < outputs; ++output)
    ASSERT_EQ(map.solve(output), searchFor(output));
}

TEST_P(LinearMapTest, InvertsExactlyWhenOnto) {
  bool onto = true;
  for (uint32_t output = 0; output < outputs; ++output)
    onto &= searchFor(output).has_value();
  std::optional<LinearMap> inverse = map.invert(outputBits);
  ASSERT_EQ(inverse.has_value(), onto);
  if (inverse)
    EXPECT_EQ(inverse->then(map), LinearMap::identity(outputBits));
}

TEST_P(LinearMapTest, KnowsItsIgnoredAndReachedBits) {
  uint32_t ignored = inputs - 1, reached = 0;
  for (uint32_t input = 0; input < inputs; ++input) {
    reached |= map(input);
    for (uint32_t bit : splitBits(inputs - 1))
      if (map(input) != map(input ^ bit))
        ignored &= ~bit;
  }
  EXPECT_EQ(map.getIgnoredBits(), ignored);
  EXPECT_EQ(map.getReachedBits(), reached);
}

INSTANTIATE_TEST_SUITE_P(Seeds, LinearMapTest, testing::Range(0U, 300U));

} // namespace
