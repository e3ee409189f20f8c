//===- CheckAccesses.h - Check mode's tests, in one thread's program ------===//
//
// They are added after the lowering, so that they change no layout or barrier,
// and so that the simulator and a GPU run the very same code.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_CONVERSION_CHECKACCESSES_H
#define KERNEL_CONVERSION_CHECKACCESSES_H

#include "kernel/Dialect/CheckMode.h"
#include "kernel/Dialect/KernelOps.h"
#include "kernel/Runtime/Description.h"

namespace mlir::kernel {

/// What the tests need to know that the lowering does not keep.
struct CheckPlan {
  CheckRequest request;
  /// The number of the workspace that counts the blocks at a grid barrier.
  std::optional<uint32_t> gridCounter = {};
  /// Where the atomics are that several threads make together.
  llvm::SmallDenseSet<Location> tileAtomics = llvm::SmallDenseSet<Location>();
};

/// Adds to the description of a scheduled kernel what
/// `--kernel-track-unwritten` has left in it.
CheckPlan planChecks(FuncOp kernel, const CheckRequest &request,
                     kernelopt::KernelDescription &description);

/// Puts the tests before each global access of a lowered kernel, and adds their
/// parameters and fault sites to its description.
LogicalResult checkAccesses(ModuleOp module, const CheckPlan &plan,
                            const Architecture &target,
                            kernelopt::KernelDescription &description);

} // namespace mlir::kernel

#endif // KERNEL_CONVERSION_CHECKACCESSES_H
