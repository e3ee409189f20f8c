//===- Pipelines.h - The orders of passes ---------------------------------===//

#ifndef KERNEL_DRIVER_PIPELINES_H
#define KERNEL_DRIVER_PIPELINES_H

#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/CheckMode.h"
#include "kernel/Input/Context.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::kernel {

struct CompileOptions {
  /// The one kernel to compile; all of them if this is empty.
  std::string kernel;
  /// If this is empty, the module's target, or else the default.
  std::string architecture;
  /// The shared memory of a block, where that is less than the target's; or 0.
  int64_t sharedBytes = 0;
  Unproved unproved = Unproved::Error;
  /// Replace guards by launch checks where those can settle them.
  bool optimistic = false;
  /// Launches that no such check may refuse; see KnownLaunches.h.
  SmallVector<int64_t> launches = {};
  Races races = Races::Ignore;
  /// Use the least shared memory, whatever barriers that costs.
  bool forceReuse = false;
  /// Remark on buffers and barriers.
  bool remarks = false;
  /// Refuse what the re-check cannot prove, though only our own passes have
  /// run.
  bool strictRecheck = false;
  /// The input is scheduled, and is lowered with no check at all. Only the
  /// simulator may run the result.
  bool asIs = false;
  /// Nothing outside check mode.
  std::optional<CheckRequest> check = {};
};

/// The points at which a plugin's passes join the pipelines.
enum class Hook {
  /// On the source. Ops of other dialects must be gone afterwards.
  BeforeChecks,
  /// At stage `normal`.
  AfterChecks,
  /// At stage `scheduled`.
  AfterScheduling,
};

/// Has every pipeline built from now on call `add` at `hook`. What the two
/// later hooks do is re-checked, and whatever cannot be proved again is an
/// error.
void registerHook(Hook hook, std::function<void(OpPassManager &)> add);

void buildCheckPipeline(OpPassManager &passes, const CompileOptions &options);
/// What follows the checks, up to and including the re-check.
void buildSchedulingPasses(OpPassManager &passes,
                           const CompileOptions &options);
/// Both of the above.
void buildSchedulePipeline(OpPassManager &passes,
                           const CompileOptions &options);
/// What follows `--kernel-lower` on the way to a GPU.
void buildPTXPasses(OpPassManager &passes);
/// Includes the schedule.
void buildToNVVMPipeline(OpPassManager &passes, const CompileOptions &options);

/// Puts into `passes`, which are to run on `module`, those that a later one
/// needs and that are missing. `announce` is told each, and the pass that needs
/// it.
LogicalResult
addPrerequisites(OpPassManager &passes, ModuleOp module,
                 function_ref<void(StringRef, StringRef)> announce);

/// Gives every pass and pipeline its flag.
void registerPassesAndPipelines();

} // namespace mlir::kernel

#endif // KERNEL_DRIVER_PIPELINES_H
