//===- LoadUses.h - Which elements of a load the selects keep -------------===//

#ifndef KERNEL_LIB_CHECKS_LOADUSES_H
#define KERNEL_LIB_CHECKS_LOADUSES_H

#include "kernel/Dialect/TileBuilder.h"
#include "kernel/Prover/Prover.h"

namespace mlir::kernel {

/// How far a loaded value is followed on its way to a select. Any other op
/// counts as using all of it.
enum class Reach {
  /// Through elementwise ops and reshapes.
  Arithmetic,
  /// Also through transposes, and into the operands of later loads.
  Gathers,
  /// Also through splats and broadcasts. An element is used if any copy is.
  Broadcasts,
};

/// The condition under which one element of `load` is used. It has free
/// variables for the copies that broadcasts make.
Term getUseCondition(LoadOp load, Term element, SymbolicValues &values,
                     Reach reach);

/// Empty if every element is used, whatever the selects choose.
SmallVector<arith::SelectOp> findHidingSelects(LoadOp load, Reach reach);

/// Moves what the conditions of `selects` are made of ahead of `load`, where
/// that changes no result.
void hoistConditions(LoadOp load, ArrayRef<arith::SelectOp> selects);

/// The builders below go by the selects whose conditions are defined before
/// `load`, and give null if those discard nothing.

/// Whether each element is used, within `Reach::Arithmetic`.
Value buildUseMask(LoadOp load);
/// For each element: 0 if it is used, or else the number, from 1, of one of
/// `selects` that discards it.
Value buildDiscarders(LoadOp load, ArrayRef<arith::SelectOp> selects,
                      Reach reach);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CHECKS_LOADUSES_H
