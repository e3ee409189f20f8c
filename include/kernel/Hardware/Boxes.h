//===- Boxes.h - How TMA lays a tile in shared memory ---------------------===//

#ifndef KERNEL_HARDWARE_BOXES_H
#define KERNEL_HARDWARE_BOXES_H

#include "kernel/Hardware/Architecture.h"
#include "kernel/Layout/LinearMap.h"

namespace mlir::kernel {

/// The size of a tensor map, which is aligned to half of that.
constexpr int64_t tensorMapBytes = 128;

/// How TMA lays a tile in shared memory. It is cut into boxes, each
/// row-major and then swizzled. Boxes follow each other in row-major order,
/// except that the last dimension varies slowest.
struct Boxes {
  SmallVector<int64_t> tile, box;
  int64_t elementBytes = 1;
  /// The bytes of a swizzled line, which are those of a box's row; or 0.
  int64_t swizzle = 0;

  /// Every way to lay `tile`, the fastest first.
  static SmallVector<Boxes, 4> getChoices(ArrayRef<int64_t> tile,
                                          int64_t elementBytes);

  /// Whether the hardware can copy such boxes.
  bool isValid() const;
  int64_t getBoxBytes() const;
  int64_t getTileBytes() const;
  /// What the first box must be aligned to.
  int64_t getAlignment() const { return swizzle ? 8 * swizzle : 128; }
  /// Where in the tile each box begins, in the order of memory.
  SmallVector<SmallVector<int64_t>> getCorners() const;
  /// From an element's row-major number to its position.
  LinearMap getPositions() const;

  bool operator==(const Boxes &other) const = default;
};

} // namespace mlir::kernel

#endif // KERNEL_HARDWARE_BOXES_H
