//===- Effects.h - Which memory the ops of a kernel touch -----------------===//
//
// Every answer comes from the ops' declarations; see Effects.td. The kernel is
// in normal form.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_DIALECT_EFFECTS_H
#define KERNEL_DIALECT_EFFECTS_H

#include "kernel/Dialect/SchedOps.h"

namespace mlir::kernel {

/// Whether `op` is pure, only allocates, only runs its regions, or has declared
/// its effects. No analysis may see any other op.
bool hasKnownEffects(Operation *op);

/// The touches of memory that `op` itself makes. Their operands are buffers.
SmallVector<Touch, 3> getTouches(Operation *op);

/// Whether `access` reads, or writes, what its pointers point to.
bool reads(AccessOp access);
bool writes(AccessOp access);

/// Whether some op of the kernel may write to `root` or a view of it.
bool isWritten(Value root);

/// A touch of shared memory, traced to its allocation.
struct SharedUse : Touch {
  LocalAllocOp buffer;
  /// The ring, if `buffer` holds its slots.
  Value ring = {};

  /// Whether it takes the async proxy, which a barrier alone does not order.
  bool isByProxy() const { return agent != Agent::Thread; }
};
SmallVector<SharedUse, 2> getSharedUses(Operation *op);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_EFFECTS_H
