//===- Passes.h - Normalization and the safety checks ---------------------===//

#ifndef KERNEL_CHECKS_PASSES_H
#define KERNEL_CHECKS_PASSES_H

#include "kernel/Dialect/KernelOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::kernel {

/// What becomes of an access that cannot be proved.
enum class Unproved { Error, Guard };

/// The spellings of `Unproved` as an option.
llvm::cl::ValuesClass getUnprovedValues();

/// Runs `--kernel-normalize`, unless `module` is in normal form already.
/// `keepSchedule` leaves a scheduled module as it is.
LogicalResult ensureNormalForm(ModuleOp module, bool keepSchedule = false);

/// Erases the ops whose results are unused and that have no other effect.
void eraseUnusedOps(FuncOp kernel);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "kernel/Checks/Passes.h.inc"

} // namespace mlir::kernel

#endif // KERNEL_CHECKS_PASSES_H
