//===- Steps.h - The scheduling steps, for those that need another --------===//

#ifndef KERNEL_LIB_SCHEDULE_STEPS_H
#define KERNEL_LIB_SCHEDULE_STEPS_H

#include "kernel/Dialect/Architecture.h"
#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// Normalizes `module` if it needs that, then runs `step` on each kernel.
LogicalResult forEachKernel(ModuleOp module,
                            function_ref<LogicalResult(FuncOp)> step);

/// Replaces a product by a loop of multiply-adds.
void expandDot(DotOp dot);
/// Does nothing to a kernel that has layouts already.
LogicalResult assignLayouts(FuncOp kernel);
void expandCollectives(FuncOp kernel);
/// Gives a kernel whatever it lacks of layouts, scratch and offsets.
LogicalResult ensureOffsets(FuncOp kernel);
LogicalResult allocateShared(FuncOp kernel, const Architecture &target,
                             bool forceReuse, bool remarks);

void placeClusterBarriers(FuncOp kernel, bool remarks);

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_STEPS_H
