//===- Liveness.h - When each shared buffer holds data --------------------===//

#ifndef KERNEL_ANALYSIS_LIVENESS_H
#define KERNEL_ANALYSIS_LIVENESS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// A buffer is live from the op numbered `begin` to the op numbered `end`, both
/// included. Ops are numbered in the order of the text.
struct Lifetime {
  LocalAllocOp buffer;
  int64_t begin, end;
  /// Its first and last access, or a loop around them that may run again. Both
  /// are null for a buffer that nothing accesses, which is never live.
  Operation *first, *last;

  bool overlaps(const Lifetime &other) const {
    return first && other.first && begin <= other.end && other.begin <= end;
  }
};

/// One lifetime for each `kernel.local_alloc` of a kernel in normal form, in
/// the order of the text.
SmallVector<Lifetime> computeLifetimes(FuncOp kernel);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_LIVENESS_H
