//===- TensorMap.cpp - What TMA is told of a buffer -----------------------===//

#include "kernel/Runtime/TensorMap.h"

#include <algorithm>

using namespace kernelopt;

constexpr uint64_t alignment = 16;

bool TensorMap::isEncodable() const {
  for (size_t axis = 0; axis < rank; ++axis)
    if (extents[axis] == 0 || extents[axis] > uint64_t(1) << 32 ||
        (axis > 0 &&
         (strides[axis - 1] % alignment != 0 || strides[axis - 1] >> 40)))
      return false;
  return address != 0 && address % alignment == 0;
}

TensorMap kernelopt::makeTensorMap(const TensorMapDescription &recipe,
                                   std::span<const Argument> arguments,
                                   std::span<const SignedBits> rows) {
  TensorMap map;
  map.address = arguments[recipe.argument].bits + Address(rows[recipe.offset]);
  map.rank = recipe.box.size();
  map.elementBytes = recipe.elementBytes;
  map.swizzle = recipe.swizzle;
  for (size_t axis = 0; axis < map.rank; ++axis) {
    size_t dimension = map.rank - 1 - axis;
    map.box[axis] = recipe.box[dimension];
    map.extents[axis] =
        std::max<int64_t>(int64_t(rows[recipe.extents[dimension]]), 0);
    // A dimension of one element may have any stride.
    if (axis > 0)
      map.strides[axis - 1] =
          map.extents[axis] == 1
              ? alignment
              : uint64_t(rows[recipe.strides[dimension]]) * map.elementBytes;
  }
  // An empty buffer gets one element in all, which its copies keep away from.
  if (!map.isEncodable()) {
    map.address = std::max(map.address - map.address % alignment, alignment);
    map.extents.fill(1);
    map.strides.fill(alignment);
  }
  return map;
}
