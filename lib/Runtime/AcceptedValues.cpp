//===- AcceptedValues.cpp - The last launch values that met the requires --===//

#include "kernel/Runtime/AcceptedValues.h"

using namespace kernelopt;

template <typename Visit>
static void forEachValue(const Grid &grid, std::span<const Argument> arguments,
                         Visit visit) {
  for (int64_t blocks : grid)
    visit(blocks);
  for (const Argument &argument : arguments) {
    if (!argument.isBuffer) {
      visit(int64_t(argument.bits));
      continue;
    }
    for (size_t dimension = 0; dimension < argument.extents.size();
         ++dimension) {
      visit(argument.extents[dimension]);
      visit(argument.strides[dimension]);
    }
  }
}

bool AcceptedValues::matches(const Grid &grid,
                             std::span<const Argument> arguments) {
  if (isInUse.test_and_set(std::memory_order_acquire))
    return false;
  bool areEqual = !values.empty();
  if (areEqual)
    forEachValue(grid, arguments,
                 [&, next = values.begin()](int64_t value) mutable {
                   areEqual &= *next++ == value;
                 });
  isInUse.clear(std::memory_order_release);
  return areEqual;
}

void AcceptedValues::remember(const Grid &grid,
                              std::span<const Argument> arguments) {
  if (isInUse.test_and_set(std::memory_order_acquire))
    return;
  values.clear();
  forEachValue(grid, arguments,
               [&](int64_t value) { values.push_back(value); });
  isInUse.clear(std::memory_order_release);
}
