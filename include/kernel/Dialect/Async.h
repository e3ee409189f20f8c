//===- Async.h - What is known of descriptors, rings and copies -----------===//

#ifndef KERNEL_DIALECT_ASYNC_H
#define KERNEL_DIALECT_ASYNC_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// On a kernel or an `scf.for`: how many trips' tiles may be in shared memory.
constexpr StringLiteral stagesAttrName = "kernel.stages";

/// On a load or a store: why it is not asynchronous, or not further ahead.
constexpr StringLiteral declinedAttrName = "kernel.declined";

/// The size of a tensor map, which is aligned to half of that.
constexpr int64_t tensorMapBytes = 128;

/// Replaces a descriptor load or store with the masked access that it means,
/// and returns that.
Operation *expandDescriptorAccess(Operation *op);

/// How the copy engine lays a tile in shared memory. It is cut into boxes, each
/// row-major and then swizzled. Boxes follow each other in row-major order,
/// except that the last dimension varies slowest.
struct Boxes {
  SmallVector<int64_t> tile, box;
  int64_t elementBytes = 1;
  /// The bytes of a swizzled line, which are those of a box's row; or 0.
  int64_t swizzle = 0;

  static Boxes of(TensorMapOp map);
  /// Every way to lay `tile`, the fastest first.
  static SmallVector<Boxes, 4> getChoices(RankedTensorType tile);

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

/// The map of a fill or a bulk store.
inline TensorMapOp getTensorMap(Value map) {
  return map.getDefiningOp<TensorMapOp>();
}

inline int64_t getSlotCount(Value ring) {
  return cast<SharedType>(ring.getType()).getShape().front();
}

/// Null if `ring` is not one.
RingInitOp getRingInit(Value ring);

/// Whether `op` is one that only the pipeliner writes.
bool isPipelineOp(Operation *op);

/// Whether `access` fills a slot or reads one. The order of a ring covers
/// these, and the search for races between ordinary accesses leaves them out.
bool isRingAccess(AccessOp access);

/// Whether vectors over these bits of an element's number stay whole, in order
/// and aligned in the slot.
bool movesWholeVectors(AsyncLoadOp copy, ArrayRef<uint32_t> bits);

/// How one op touches one shared buffer.
struct SharedUse {
  LocalAllocOp buffer;
  bool reads = false, writes = false;
  /// Whether the copy engine or the tensor cores do it, and no thread.
  bool isByProxy = false;
  /// The ring, if `buffer` holds its slots.
  Value ring = {};
};
SmallVector<SharedUse, 2> getSharedUses(Operation *op);

/// Why no asynchronous copy may read, or write, the global buffer `root`; empty
/// if one may. Nothing orders such a copy with other accesses to global memory.
std::string findCopyObstacle(Value root, bool writes);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_ASYNC_H
