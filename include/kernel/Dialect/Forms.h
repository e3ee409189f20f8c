//===- Forms.h - The forms that a kernel passes through -------------------===//

#ifndef KERNEL_DIALECT_FORMS_H
#define KERNEL_DIALECT_FORMS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// On a kernel that has been normalized.
constexpr StringLiteral normalAttrName = "kernel.normal";

/// Refuses, as `[unsupported]`, any op or type of a kernel that is outside the
/// dialect. Calls are outside it: they are inlined first.
LogicalResult checkSupported(FuncOp kernel);

/// Whether each pointer and buffer is used straight from its definition.
bool hasDirectAccesses(FuncOp kernel);

/// Refuses a kernel whose layouts are missing or do not fit together.
LogicalResult checkLayouts(FuncOp kernel);

/// Refuses a kernel that lacks any part of its schedule. What it accepts can be
/// re-checked and lowered.
LogicalResult checkScheduledForm(FuncOp kernel);

/// The bits of an element's number that select within one vector of a scheduled
/// access, in the order of their addresses.
SmallVector<uint32_t, 4> getVectorBits(AccessOp access,
                                       const LinearLayout &layout);

/// On an integer sum, difference or product that is meant to wrap, so that no
/// guard takes that for an overflow.
constexpr StringLiteral wrapsAttrName = "kernel.wraps";

/// On a guard: the locations of the selects that its `cause` can name.
constexpr StringLiteral selectsAttrName = "kernel.selects";

/// On a scheduled atomic: each warp sums its elements, and adds just once.
constexpr StringLiteral aggregatedAttrName = "kernel.aggregated";

/// On a scheduled access: for each bit of a register's number, the bytes by
/// which it moves the address, or 0 where the address must be computed anew.
constexpr StringLiteral stepsAttrName = "kernel.steps";
/// Those steps; zeros if there are none.
SmallVector<int32_t> getRegisterSteps(AccessOp access,
                                      const LinearLayout &layout);

/// The layout of the result of a reshape, transpose or reduction of a tile in
/// `layout`, or of the source of a broadcast whose result is in `layout`.
LinearLayout projectLayout(Operation *op, const LinearLayout &layout);
/// The map of elements that `projectLayout` goes by.
LinearMap getProjection(Operation *op);
/// Takes the elements of the result of an elementwise op or a change of shape
/// to those of its operands.
LinearMap getOperandElements(Operation *op);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_FORMS_H
