//===- LaunchBounds.h - Bounding a term by launch values ------------------===//
//
// pid * 1024 + lane is at most (num_programs - 1) * 1024 + 1023, and under the
// mask i < n, i is at most n - 1. Such bounds turn a condition on every element
// of every block into one that the launcher can evaluate.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_PROVER_LAUNCHBOUNDS_H
#define KERNEL_PROVER_LAUNCHBOUNDS_H

#include "kernel/Analysis/Term.h"

namespace mlir::kernel {

/// A condition on launch values under which `term` lies from `low` to `high`
/// wherever `facts` hold; null if none is found. A value from memory counts as
/// bounded by its own range only where that is within `modest` of 0.
Term getLaunchCondition(Term term, Term low, Term high, Term facts,
                        const Int &modest);

/// That condition for the operand of `wrapped` fitting its type.
Term getNoWrapCondition(Term wrapped, Term facts);

/// A launch condition that keeps `term` from being negative; null if none is
/// found, or if an ordinary launch would not meet it.
Term getNotNegativeCondition(Term term);

/// A launch condition that keeps `index` inside [0, `extent`) and its
/// arithmetic from wrapping, as tight as the masks among `facts` allow; null if
/// none is found.
Term getInBoundsCondition(Term index, Term extent, Term facts);

} // namespace mlir::kernel

#endif // KERNEL_PROVER_LAUNCHBOUNDS_H
