//===- Target.h - The GPU that a module is compiled for -------------------===//

#ifndef KERNEL_DIALECT_TARGET_H
#define KERNEL_DIALECT_TARGET_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

constexpr StringLiteral targetAttrName = "kernel.target";
constexpr StringLiteral defaultArchitecture = "sm_90a";

/// The target of `module`, which is given one if it has none: `asked`, or the
/// default if that is empty. Another target than `asked` is an error that names
/// `asker`.
FailureOr<Architecture> resolveTarget(ModuleOp module, StringRef asked,
                                      const Twine &asker);

/// Leaves the target of `module` at most `bytes` of shared memory.
void limitSharedMemory(ModuleOp module, int64_t bytes);

/// Refuses a scheduled kernel that needs what `target` does not have.
LogicalResult checkFeatures(FuncOp kernel, const Architecture &target);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_TARGET_H
