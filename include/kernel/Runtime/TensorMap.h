//===- TensorMap.h - What TMA is told of a buffer -------------------------===//

#ifndef KERNEL_RUNTIME_TENSORMAP_H
#define KERNEL_RUNTIME_TENSORMAP_H

#include "kernel/Runtime/Description.h"

namespace kernelopt {

/// The arguments of `cuTensorMapEncodeTiled`: the contiguous dimension is the
/// first.
struct TensorMap {
  static constexpr size_t mostDimensions = 5;

  Address address = 0;
  std::array<uint64_t, mostDimensions> extents = {};
  /// In bytes, for all but the first dimension.
  std::array<uint64_t, mostDimensions - 1> strides = {};
  std::array<uint32_t, mostDimensions> box = {};
  uint32_t rank = 0, elementBytes = 0, swizzle = 0;

  /// Whether the hardware takes this address and these extents and strides.
  bool isEncodable() const;
};

/// A map in the form that a device reads.
struct alignas(64) EncodedTensorMap {
  std::array<std::byte, 128> bytes;
};

/// Follows a recipe, given the value of each row. An empty dimension gets one
/// element, and the kernel keeps its copies away from it. A buffer that cannot
/// be encoded is a view whose check ends the block, or one in a branch that is
/// not taken; its map covers one element.
TensorMap makeTensorMap(const TensorMapDescription &recipe,
                        std::span<const Argument> arguments,
                        std::span<const SignedBits> rows);

} // namespace kernelopt

#endif // KERNEL_RUNTIME_TENSORMAP_H
