//===- Describe.h - What a scheduled kernel tells its users ---------------===//

#ifndef KERNEL_TARGET_DESCRIBE_H
#define KERNEL_TARGET_DESCRIBE_H

#include "kernel/Dialect/KernelOps.h"
#include "kernel/Hardware/Architecture.h"
#include "kernel/Runtime/Description.h"

namespace mlir::kernel {

/// Fails, with a diagnostic, if a launch check depends on something that the
/// launcher cannot know.
FailureOr<kernelopt::KernelDescription> describe(FuncOp kernel,
                                                 const Architecture &target);

} // namespace mlir::kernel

#endif // KERNEL_TARGET_DESCRIBE_H
