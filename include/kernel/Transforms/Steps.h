//===- Steps.h - The rewrites that other layers make too ------------------===//

#ifndef KERNEL_TRANSFORMS_STEPS_H
#define KERNEL_TRANSFORMS_STEPS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

class KnownLaunches;

/// Erases the ops whose results are unused and that have no other effect.
void eraseUnusedOps(FuncOp kernel);

/// States, as requires and asserts, what the ops' contracts ask for.
LogicalResult addImplicitChecks(FuncOp kernel);

/// Refuses state that launches would share.
LogicalResult checkGlobals(ModuleOp module);

/// Refuses requires that the launcher cannot evaluate.
LogicalResult checkLaunchValues(FuncOp kernel);

/// What the launcher can compute, among the values outside loops and branches.
DenseSet<Value> findLaunchValues(FuncOp kernel);

/// Makes unsigned those divisions in indices whose operands an optimistic
/// launch check keeps from being negative.
void assumeSigns(FuncOp kernel, const KnownLaunches &launches);

} // namespace mlir::kernel

#endif // KERNEL_TRANSFORMS_STEPS_H
