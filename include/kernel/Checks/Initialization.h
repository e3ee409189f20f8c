//===- Initialization.h - Reads that may meet unwritten memory ------------===//

#ifndef KERNEL_CHECKS_INITIALIZATION_H
#define KERNEL_CHECKS_INITIALIZATION_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// A read of shared memory that is not proved to follow a write.
struct UnprovedRead {
  AccessOp read;
  /// Whether some launch is known to read what nothing wrote.
  bool isCertain;
};

/// One for each shared buffer that has any, but for those of `written`.
SmallVector<UnprovedRead> findUnprovedReads(FuncOp kernel,
                                            const DenseSet<Value> &written);

} // namespace mlir::kernel

#endif // KERNEL_CHECKS_INITIALIZATION_H
