//===- Pipelines.h - The dialects and the orders of passes ----------------===//

#ifndef KERNEL_TARGET_PIPELINES_H
#define KERNEL_TARGET_PIPELINES_H

#include "kernel/Checks/Passes.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::kernel {

struct CompileOptions {
  /// The one kernel to compile; all of them if this is empty.
  std::string kernel;
  std::string architecture = "sm_90a";
  /// The shared memory of a block, where that is less than the target's; or 0.
  int64_t sharedBytes = 0;
  Unproved unproved = Unproved::Error;
  /// Replace guards by launch checks where those can settle them.
  bool optimistic = false;
  /// Use the least shared memory, whatever barriers that costs.
  bool forceReuse = false;
  /// Remark on buffers and barriers.
  bool remarks = false;
  /// The input is scheduled, and is lowered with no check at all. Only the
  /// simulator may run the result.
  bool asIs = false;
};

/// Every dialect that input or lowered code may hold, and their translations to
/// LLVM IR.
void registerDialects(DialectRegistry &registry);

/// A single-threaded context with those dialects.
std::unique_ptr<MLIRContext> createContext();

void buildCheckPipeline(OpPassManager &passes, const CompileOptions &options);
/// What follows the checks, up to and including the re-check.
void buildSchedulingPasses(OpPassManager &passes,
                           const CompileOptions &options);
/// Both of the above.
void buildSchedulePipeline(OpPassManager &passes,
                           const CompileOptions &options);
/// Includes the schedule.
void buildToNVVMPipeline(OpPassManager &passes, const CompileOptions &options);

/// Gives every pass and pipeline its flag.
void registerPassesAndPipelines();

} // namespace mlir::kernel

#endif // KERNEL_TARGET_PIPELINES_H
