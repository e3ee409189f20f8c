//===- Segments.h - Extents as sums of powers of two ----------------------===//
//
// Layouts need powers of two, so an axis of any other extent is cut into
// segments, of which the last may be padded:
//
//   96 = 64 + 32      7168 = 4096 + 2048 + 1024      1000 = 1024, less 24
//
// A tile becomes one part for each choice of a segment along each axis. All
// axes of one extent are cut alike in a kernel, so the parts of an op's
// operands always match.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_TRANSFORMS_SEGMENTS_H
#define KERNEL_LIB_TRANSFORMS_SEGMENTS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

struct Segment {
  int64_t start;
  /// A power of two. The elements from `count` on are padding, and may hold
  /// anything.
  int64_t size, count;

  bool isPadded() const { return count < size; }
  bool operator==(const Segment &other) const = default;
};

using Segments = SmallVector<Segment, 3>;
/// The segments of each axis of a tile.
using Cuts = SmallVector<Segments, 3>;
/// One segment of each axis.
using Part = SmallVector<Segment, 3>;

/// In row-major order, which is the order in which parts are always listed.
SmallVector<Part> getParts(ArrayRef<Segments> cuts);
SmallVector<int64_t> getShape(const Part &part);
/// How many parts the axes of `cuts` make.
size_t countParts(ArrayRef<Segments> cuts);

/// How one kernel's extents are cut.
class CutPlan {
public:
  explicit CutPlan(FuncOp kernel);

  Segments get(int64_t extent) const;
  /// A scalar has no axes, and so one part.
  Cuts get(Type type) const;

private:
  void keepWhole(int64_t extent) { leastSizes[extent] = INT64_MAX; }
  void meetNeeds(Operation *op);

  /// For an extent that ops want so: the size below which it has no segment.
  DenseMap<int64_t, int64_t> leastSizes;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRANSFORMS_SEGMENTS_H
