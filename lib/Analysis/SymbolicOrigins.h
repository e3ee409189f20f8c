//===- SymbolicOrigins.h - Integers that come from floats and from memory -===//

#ifndef KERNEL_LIB_ANALYSIS_SYMBOLICORIGINS_H
#define KERNEL_LIB_ANALYSIS_SYMBOLICORIGINS_H

#include "kernel/Analysis/SymbolicValues.h"

namespace mlir::kernel {

/// The range of the result of an `fptosi` or an `fptoui`.
Interval getConvertedRange(Operation *cast, SymbolicValues &values);
/// An integer to which the float `value` is clamped from above: it is NaN, or
/// negative, or at most that. Null if there is none.
Term getCeiling(Value value, Term element, const LoopIteration *iteration,
                SymbolicValues &values);

/// What `load` reads at `element`, if it is enabled and one earlier store is
/// all that writes its shared buffer; otherwise null. `pick` makes the variable
/// for the element of that store, where one past the last stands for none.
Term getStagedElement(LoadOp load, Term element, const LoopIteration *iteration,
                      Term other, function_ref<Term(const Interval &)> pick,
                      SymbolicValues &values);

/// A range for all that `load` can give, if that is only what earlier stores
/// have put into its shared buffer.
std::optional<Interval> getStagedRange(LoadOp load, SymbolicValues &values);

} // namespace mlir::kernel

#endif // KERNEL_LIB_ANALYSIS_SYMBOLICORIGINS_H
