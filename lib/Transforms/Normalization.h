//===- Normalization.h - The steps of --kernel-normalize ------------------===//

#ifndef KERNEL_LIB_TRANSFORMS_NORMALIZATION_H
#define KERNEL_LIB_TRANSFORMS_NORMALIZATION_H

#include "kernel/Transforms/Steps.h"

namespace mlir::kernel {

/// Refuses what would be too large once calls are inlined, and recursion.
LogicalResult checkCallLimits(ModuleOp module);
/// Refuses tiles that are too large, in a kernel without calls.
LogicalResult checkTileLimits(FuncOp kernel);

/// Inlines every call, and erases the helpers.
LogicalResult inlineCalls(ModuleOp module);

/// Removes whatever later passes would otherwise have to distrust: poison
/// flags, and the attributes that only the compiler may set. `index` becomes
/// `i64`.
void stripAnnotations(FuncOp kernel);

/// Expands the composite ops on numbers, and narrowing towards zero.
void expandComposites(FuncOp kernel);

/// Turns grid barriers into atomics on a counter in a workspace.
void expandGridBarriers(FuncOp kernel);

/// Writes inline PTX as intrinsics, and gives the block one value of each
/// special register.
LogicalResult expandInlineAsm(FuncOp kernel);

/// Writes matmuls, scaled or not, as dots.
LogicalResult expandMatmuls(FuncOp kernel);

/// Takes tiles and asserts out of combiners, and refuses one that still holds
/// more than arithmetic on scalars.
LogicalResult simplifyCombiners(FuncOp kernel);

/// Rewrites the sums of products that spell a remainder, a minimum or a
/// maximum.
void recognizeIdioms(FuncOp kernel);

/// Makes each access name its buffer and its indices directly.
LogicalResult carryIndices(FuncOp kernel);

/// Erases unused ops, but no load or view, which must still be checked.
void eraseUnusedArithmetic(FuncOp kernel);

/// Splits and pads tiles until every extent is a power of two, and expands
/// extracts. Refuses a part that padding has made too large.
LogicalResult splitTiles(FuncOp kernel);

/// States the contract of one descriptor load or store, which is about to
/// become an ordinary access.
void addBoxChecks(Operation *op);

/// Where a require depends on what a branch gives, as on the flag of an early
/// return, computes that by a select if the launcher then can.
void selectLaunchValues(FuncOp kernel);

/// Makes volatile the loads on which a `while` may wait.
void keepWaits(FuncOp kernel);

/// Makes each buffer that peers view at the kernel's start.
LogicalResult checkClusters(FuncOp kernel);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRANSFORMS_NORMALIZATION_H
