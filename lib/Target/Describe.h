//===- Describe.h - What a scheduled kernel tells its users ---------------===//

#ifndef KERNEL_LIB_TARGET_DESCRIBE_H
#define KERNEL_LIB_TARGET_DESCRIBE_H

#include "kernel/Dialect/Architecture.h"
#include "kernel/Dialect/KernelOps.h"
#include "kernel/Runtime/Description.h"

namespace mlir::kernel {

/// Fails, with a diagnostic, if a launch check depends on something that the
/// launcher cannot know.
FailureOr<kernelopt::KernelDescription> describe(FuncOp kernel,
                                                 const Architecture &target);

/// The report on every kernel of a module, as JSON.
std::string writeReport(ModuleOp module, StringRef architecture);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TARGET_DESCRIBE_H
