//===- Unschedule.h - The sequential meaning of scheduled IR --------------===//
//
// Bounds do not depend on which thread runs an element, or on when. So the
// re-check proves them on a copy of the kernel without its layouts, exchanges
// and rings. Each step from the one to the other is tested before it is taken,
// so the copy makes every access that the scheduled kernel can.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_VERIFY_UNSCHEDULE_H
#define KERNEL_LIB_VERIFY_UNSCHEDULE_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

struct Unscheduled {
  explicit Unscheduled(FuncOp scheduled);

  /// In normal form. Its descriptor accesses are those that TMA makes.
  OwningOpRef<FuncOp> kernel;
  /// The buffers that stand for the slots of rings, which copies have filled.
  DenseSet<Value> slots;
  /// The asynchronous loads that could not be put back in their iterations.
  DenseSet<Operation *> earlyLoads;
};

/// Where loads before `loop` and in it are those of its iterations, run some
/// iterations early, makes each run in its own iteration and adds it to
/// `rerolled`. The kernel has no layouts and no guards.
void rerollLoads(scf::ForOp loop, DenseSet<Operation *> &rerolled);

} // namespace mlir::kernel

#endif // KERNEL_LIB_VERIFY_UNSCHEDULE_H
