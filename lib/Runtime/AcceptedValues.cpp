//===- AcceptedValues.cpp - The last launch values that were accepted -----===//

#include "kernel/Runtime/AcceptedValues.h"

using namespace kernelopt;

/// Two launches give the same sequence only if their values are the same.
template <typename Visit>
static void forEachValue(const Grid &grid, std::span<const Argument> arguments,
                         Visit visit) {
  for (int64_t blocks : grid)
    visit(blocks);
  for (const Argument &argument : arguments) {
    visit(2 * int64_t(argument.type) + argument.isBuffer);
    if (!argument.isBuffer) {
      visit(int64_t(argument.bits));
      continue;
    }
    for (std::span<const int64_t> measures :
         {argument.extents, argument.strides}) {
      visit(std::ssize(measures));
      for (int64_t measure : measures)
        visit(measure);
    }
  }
}

bool AcceptedValues::matches(const Grid &grid,
                             std::span<const Argument> arguments) {
  if (isInUse.test_and_set(std::memory_order_acquire))
    return false;
  bool areEqual = true;
  auto next = values.begin(), end = values.end();
  forEachValue(grid, arguments, [&](int64_t value) {
    if (next == end)
      areEqual = false;
    else
      areEqual &= *next++ == value;
  });
  isInUse.clear(std::memory_order_release);
  return areEqual && next == end;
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
