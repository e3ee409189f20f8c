//===- Compile.h - From source to what a device loads ---------------------===//
//
// Functions that take a module report through its context's diagnostics.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_DRIVER_COMPILE_H
#define KERNEL_DRIVER_COMPILE_H

#include "kernel/Driver/Pipelines.h"
#include "kernel/Input/Messages.h"
#include "kernel/Runtime/Description.h"

namespace mlir::kernel {

/// What is known of a module's kernels once they are scheduled.
struct Summary {
  kernelopt::ProgramDescription description;
  /// JSON; docs/tools.md gives its form.
  std::string report;
};

/// The points at which an observer sees the module.
enum class Snapshot { Checked, Scheduled, Lowered, NVVM };
using SnapshotObserver = llvm::function_ref<void(Snapshot, ModuleOp)>;

/// Checks, schedules and lowers `module` in place, up to and including
/// `--kernel-lower`. The simulator forks here.
FailureOr<Summary> lower(ModuleOp module, const CompileOptions &options,
                         SnapshotObserver observe = nullptr);

enum class CodeKind {
  /// For a GPU, with the launch description in its first comment.
  PTX,
  /// For the simulator: the result of `lower`, as bytecode with its locations.
  Lowered,
};

struct Program : Summary {
  std::string code;
};

/// `lower`, and then the rest of the way. It uses up `module`.
FailureOr<Program> compile(ModuleOp module, const CompileOptions &options,
                           CodeKind kind, SnapshotObserver observe = nullptr);

} // namespace mlir::kernel

#endif // KERNEL_DRIVER_COMPILE_H
