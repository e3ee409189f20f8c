//===- Forms.h - The forms that a kernel passes through -------------------===//

#ifndef KERNEL_DIALECT_FORMS_H
#define KERNEL_DIALECT_FORMS_H

#include "kernel/Dialect/SchedOps.h"
#include "kernel/Hardware/TensorCores.h"

namespace mlir::kernel {

/// Refuses, as `[unsupported]`, any op or type of a kernel that is outside the
/// dialect. Calls are outside it: they are inlined first.
LogicalResult checkSupported(FuncOp kernel);

/// Refuses a kernel that is not in the form of its stage. A kernel's verifier
/// asks this, so a stage that is written by hand must be true.
LogicalResult checkStage(FuncOp kernel);

/// How `ldmatrix` or `stmatrix` would make `access`, if one can.
std::optional<Matrices> matchMatrices(AccessOp access, unsigned warps);

/// The bits of an element's number that select within one vector of a scheduled
/// access, in the order of their addresses.
SmallVector<uint32_t, 4> getVectorBits(AccessOp access,
                                       const LinearLayout &layout);

/// On an integer sum, difference or product that is meant to wrap, so that no
/// guard takes that for an overflow.
constexpr StringLiteral wrapsAttrName = "kernel.wraps";

/// On a require that a proof of bounds chose to rest on.
constexpr StringLiteral derivedAttrName = "kernel.derived";

/// On a guard: the locations of the selects that its `cause` can name.
constexpr StringLiteral selectsAttrName = "kernel.selects";

/// The `steps` of its plan; zeros if there are none.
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
