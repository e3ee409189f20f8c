//===- Compile.h - From source to what a device loads ---------------------===//
//
// Functions that take a module report through its context's diagnostics.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_TARGET_COMPILE_H
#define KERNEL_TARGET_COMPILE_H

#include "kernel/Runtime/Description.h"
#include "kernel/Target/Messages.h"
#include "kernel/Target/Pipelines.h"

namespace mlir::kernel {

/// What is known of a module's kernels once they are scheduled.
struct Summary {
  kernelopt::ProgramDescription description;
  /// JSON; docs/tools.md gives its form.
  std::string report;
};

/// The points at which an observer sees the module.
enum class Stage { Checked, Scheduled, Lowered, NVVM };
using StageObserver = llvm::function_ref<void(Stage, ModuleOp)>;

/// Checks, schedules and lowers `module` in place, up to and including
/// `--kernel-lower`. The simulator forks here.
FailureOr<Summary> lower(ModuleOp module, const CompileOptions &options,
                         StageObserver observe = nullptr);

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
                           CodeKind kind, StageObserver observe = nullptr);

/// The module in a program of kind `Lowered`. The context is `createContext`'s.
OwningOpRef<ModuleOp> readLowered(StringRef code, MLIRContext &context);

} // namespace mlir::kernel

#endif // KERNEL_TARGET_COMPILE_H
