//===- AccessGuards.h - The tests that keep an access in bounds -----------===//

#ifndef KERNEL_LIB_SCHEDULE_ACCESSGUARDS_H
#define KERNEL_LIB_SCHEDULE_ACCESSGUARDS_H

#include "kernel/Analysis/SymbolicValues.h"

namespace mlir::kernel {

/// The guards that report for `access`, in order. They stand just before it and
/// have its location.
SmallVector<GuardOp, 1> findGuards(AccessOp access);

/// Narrows the mask of each load, whole vectors at a time, to the indices that
/// are in bounds. That changes nothing where the load stands, and makes it safe
/// ahead of the asserts on which its proof may rest.
void confine(ArrayRef<LoadOp> loads, SymbolicValues &values);

/// Whether `loop` has an assert, or a `while` that may never end. The proof of
/// a load may rest on getting past either.
bool mayStopShort(Operation *loop);

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_ACCESSGUARDS_H
