//===- LayoutPlan.h - Choosing a layout for each op -----------------------===//
//
// A tile is free if it can be recomputed in any layout: it is made by
// arithmetic from iotas, constants, splats and broadcasts. Any other tile is
// bound to the threads that loaded, combined or carried it. Bound tiles that
// meet in an op form a group, and each group takes the layout that costs it
// least, the largest tiles first. An access may leave its group's layout, at
// the price of converting its operands and result.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_SCHEDULE_LAYOUTPLAN_H
#define KERNEL_LIB_SCHEDULE_LAYOUTPLAN_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

struct LayoutPlan {
  static FailureOr<LayoutPlan> compute(FuncOp kernel);

  /// The layout in which each bound tile is made.
  DenseMap<Value, LinearLayout> made;
  /// The layout in which each tile operand is wanted, for all but the ops that
  /// make free tiles and pointers.
  DenseMap<OpOperand *, LinearLayout> wanted;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_LAYOUTPLAN_H
