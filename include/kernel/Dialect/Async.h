//===- Async.h - What is known of descriptors, rings and copies -----------===//

#ifndef KERNEL_DIALECT_ASYNC_H
#define KERNEL_DIALECT_ASYNC_H

#include "kernel/Dialect/Effects.h"
#include "kernel/Hardware/Boxes.h"

namespace mlir::kernel {

/// On a kernel or an `scf.for`: how many iterations' tiles may be in shared
/// memory.
constexpr StringLiteral stagesAttrName = "kernel.stages";

/// Replaces a descriptor load or store with the masked access that it means,
/// and returns that.
Operation *expandDescriptorAccess(Operation *op);

Boxes getBoxes(TensorMapOp map);
SmallVector<Boxes, 4> getBoxChoices(RankedTensorType tile);

/// The map of a fill or a bulk store.
inline TensorMapOp getTensorMap(Value map) {
  return map.getDefiningOp<TensorMapOp>();
}

inline int64_t getSlotCount(Value ring) {
  return cast<SharedType>(ring.getType()).getShape().front();
}

/// Null if `ring` is not one.
RingInitOp getRingInit(Value ring);

/// On the `ring_init` of a ring that has fewer slots than stages: the latter.
constexpr StringLiteral ringStagesAttrName = "sched.stages";
inline int64_t getStageCount(Value ring) {
  auto stages =
      getRingInit(ring)->getAttrOfType<IntegerAttr>(ringStagesAttrName);
  return stages ? stages.getInt() : getSlotCount(ring);
}
Agent getFillingAgent(Value ring);

/// Whether `op` is one that only the pipeliner writes.
bool isPipelineOp(Operation *op);

/// Whether `access` fills a slot or reads one. The order of a ring covers
/// these, and the search for races between ordinary accesses leaves them out.
bool isRingAccess(AccessOp access);

/// Whether vectors over these bits of an element's number stay whole, in order
/// and aligned in the slot.
bool movesWholeVectors(AsyncLoadOp copy, ArrayRef<uint32_t> bits);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_ASYNC_H
