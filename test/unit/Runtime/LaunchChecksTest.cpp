//===- LaunchChecksTest.cpp - What the launcher refuses, and why ----------===//

#include "kernel/Runtime/LaunchChecks.h"

#include <gtest/gtest.h>

#include <deque>
#include <set>

using namespace kernelopt;
using Measures = std::vector<int64_t>;

namespace {
/// A kernel `k(x: memref<?x4xf32>, y: memref<?x?xf32, strided<[?, ?]>>, n:
/// i32)` that writes y, and a launch that it takes.
class LaunchChecksTest : public testing::Test {
protected:
  LaunchChecksTest() {
    kernel.name = "k";
    kernel.arguments = {
        {"x", ElementType::F32, true, {dynamic, 4}, {}, 16, false},
        {"y",
         ElementType::F32,
         true,
         {dynamic, dynamic},
         Measures{dynamic, dynamic},
         4,
         true},
        {"n", ElementType::I32, false, {}, {}}};
    arguments = {buffer(1024, {3, 4}, {4, 1}),
                 buffer(4096, {2, 2}, {1, 2}),
                 {ElementType::I32, false, 3}};
  }

  Argument buffer(Address address, Measures extents, Measures strides) {
    return {ElementType::F32, true, address,
            kept.emplace_back(std::move(extents)),
            kept.emplace_back(std::move(strides))};
  }

  /// Empty if the launch is taken.
  std::string getRefusal() const {
    Result<WorkspaceLayout> result = checkLaunch(kernel, grid, arguments);
    if (!result.failed())
      return "";
    const std::string &message = result.getError().message;
    return message.substr(message.find("'k': ") + 5);
  }

  std::string withX(const Argument &x) {
    arguments[0] = x;
    return getRefusal();
  }

  std::deque<Measures> kept;
  KernelDescription kernel;
  std::vector<Argument> arguments;
  Grid grid = {1, 1, 1};
};
} // namespace

TEST_F(LaunchChecksTest, Grid) {
  grid = {0x7fffffff, 65535, 65535};
  EXPECT_EQ(getRefusal(), "");
  grid = {1, 65536, 1};
  EXPECT_EQ(getRefusal(),
            "the grid has 65536 blocks along y, and may have 0 to 65535");
  grid = {-1, 1, 1};
  EXPECT_EQ(getRefusal(),
            "the grid has -1 blocks along x, and may have 0 to 2147483647");
}

TEST_F(LaunchChecksTest, KindsAndTypes) {
  arguments[0].type = ElementType::I32;
  EXPECT_EQ(getRefusal(),
            "argument 0 ('x') must be a buffer of f32, not a buffer of i32");
  EXPECT_EQ(withX({ElementType::F32}),
            "argument 0 ('x') must be a buffer of f32, not a scalar f32");
  arguments.pop_back();
  EXPECT_EQ(getRefusal(), "it takes 3 argument(s), not 2");
}

TEST_F(LaunchChecksTest, ShapesStridesAndAddresses) {
  std::pair<Argument, std::string> flaws[] = {
      {buffer(1024, {12}, {1}), "must have rank 2, but has shape [12]"},
      {buffer(1024, {3, 5}, {5, 1}), "must have shape [?, 4], not [3, 5]"},
      {buffer(1024, {-1, 4}, {4, 1}), "must have shape [?, 4], not [-1, 4]"},
      {buffer(1024, {3, 4}, {8, 1}),
       "must be row-major, but has shape [3, 4] and strides [8, 1]"},
      {buffer(1024, {3, 4}, {-4, 1}),
       "has a negative stride in [-4, 1]; pass a copy"},
      {buffer(1028, {3, 4}, {4, 1}), "must be aligned to 16 bytes, but its "
                                     "address is 4 past a multiple of that"},
      {buffer(0, {3, 4}, {4, 1}), "is a null pointer, but is not empty"},
      {buffer(1024, {INT64_MAX, 4}, {4, 1}),
       "does not fit in memory, with shape [9223372036854775807, 4] and "
       "strides [4, 1]"},
      {buffer(-Address(16), {3, 4}, {4, 1}),
       "does not fit in memory, with shape [3, 4] and strides [4, 1]"},
  };
  for (const auto &[x, flaw] : flaws)
    EXPECT_EQ(withX(x), "argument 0 ('x') " + flaw);
}

TEST_F(LaunchChecksTest, WhatNoAccessUsesMayBeAnything) {
  EXPECT_EQ(withX(buffer(1024, {1, 4}, {77, 1})), "");
  EXPECT_EQ(withX(buffer(0, {0, 4}, {1, 1})), "");
}

TEST_F(LaunchChecksTest, AWrittenArgumentOverlapsNoOther) {
  EXPECT_EQ(withX(buffer(4096 - 48, {3, 4}, {4, 1})), "");
  EXPECT_EQ(withX(buffer(4096 + 16, {3, 4}, {4, 1})), "");
  EXPECT_EQ(withX(buffer(4096 - 32, {3, 4}, {4, 1})),
            "argument 1 ('y') is written and overlaps argument 0 ('x'); mark "
            "the kernel may_alias, or pass a copy");
  kernel.mayAlias = true;
  EXPECT_EQ(getRefusal(), "");
  kernel.arguments[0].isApart = true;
  EXPECT_NE(getRefusal(), "");
  kernel.mayAlias = kernel.arguments[1].written = false;
  EXPECT_EQ(getRefusal(), "");
}

TEST_F(LaunchChecksTest, NoLayoutThatOverlapsItselfIsWritten) {
  kernel.mayAlias = true;
  for (int64_t layout = 0; layout < 4 * 4 * 6 * 6; ++layout) {
    int64_t rows = layout % 4 + 1, columns = layout / 4 % 4 + 1,
            down = layout / 16 % 6, across = layout / 96;
    std::set<int64_t> offsets;
    for (int64_t element = 0; element < rows * columns; ++element)
      offsets.insert(element / columns * down + element % columns * across);
    arguments[1] = buffer(4096, {rows, columns}, {down, across});
    bool isNested = across > 0 && down >= columns * across;
    if (std::ssize(offsets) < rows * columns)
      EXPECT_NE(getRefusal(), "") << layout;
    else if (isNested)
      EXPECT_EQ(getRefusal(), "") << layout;
  }
}

TEST_F(LaunchChecksTest, ABrokenRequireGivesItsValues) {
  kernel.expressions = {{Opcode::NumPrograms, 32},
                        {Opcode::Argument, 32, {2}},
                        {Opcode::Extent, 32, {0, 0}},
                        {Opcode::Ule, 1, {1, 2}}};
  kernel.requirements = {{3, "n rows exist", {"a.mlir", 4, 5}}};
  EXPECT_EQ(getRefusal(), "");
  arguments[2].bits = uint32_t(-7);
  EXPECT_EQ(getRefusal(),
            "a requirement does not hold: n rows exist\na.mlir:4:5: note: here "
            "n = -7, x.shape[0] = 3");
  kernel.requirements[0].optimistic = true;
  EXPECT_EQ(checkLaunch(kernel, grid, arguments).getError().kind,
            ErrorKind::NeedsGuards);
}

TEST_F(LaunchChecksTest, AnyChangeToAcceptedValuesIsCheckedAgain) {
  kernel.expressions = {{Opcode::Constant, 1, {}, 1}};
  kernel.requirements = {{0, "true, and then false", {}}};
  AcceptedValues accepted;
  auto isTaken = [&] {
    return !checkLaunch(kernel, grid, arguments, &accepted).failed();
  };
  ASSERT_TRUE(isTaken());
  kernel.expressions[0].constant = 0;
  EXPECT_TRUE(isTaken());

  std::vector<std::pair<size_t, Argument>> changes = {
      {0, buffer(1024, {2, 4}, {4, 1})},
      {0, buffer(1028, {3, 4}, {4, 1})},
      {0, buffer(0, {3, 4}, {4, 1})},
      {0, buffer(4096, {3, 4}, {4, 1})},
      {0, buffer(-Address(16), {3, 4}, {4, 1})},
      {0, buffer(1024, {3}, {4, 4, 1})},
      {1, buffer(4096, {2, 2}, {1, 3})},
      {2, {ElementType::F32, false, 3}},
      {2, {ElementType::I32, false, 4}}};
  for (auto [number, changed] : changes) {
    std::swap(arguments[number], changed);
    EXPECT_FALSE(isTaken());
    EXPECT_FALSE(isTaken());
    std::swap(arguments[number], changed);
  }
  EXPECT_TRUE(isTaken());
  ++grid[2];
  EXPECT_FALSE(isTaken());
  --grid[2];
  arguments.push_back(arguments.back());
  EXPECT_FALSE(isTaken());
  arguments.resize(2);
  EXPECT_FALSE(isTaken());
}

TEST_F(LaunchChecksTest, AWorkspaceSizeNeitherWrapsNorIsNegative) {
  kernel.expressions = {{Opcode::Argument, 32, {2}}};
  kernel.workspaces = {{"w", ElementType::I64, {0, 0}}};
  EXPECT_EQ(checkLaunch(kernel, grid, arguments)->bytes, 256);
  arguments[2].bits = INT32_MAX;
  EXPECT_EQ(getRefusal(),
            "workspace 'w' cannot have shape [2147483647, 2147483647]");
  arguments[2].bits = uint32_t(-1);
  EXPECT_EQ(getRefusal(), "workspace 'w' cannot have shape [-1, -1]");
}
