//===- TermWalks.h - Visiting, rewriting and evaluating terms -------------===//

#ifndef KERNEL_ANALYSIS_TERMWALKS_H
#define KERNEL_ANALYSIS_TERMWALKS_H

#include "kernel/Analysis/Term.h"

#include "llvm/ADT/SetVector.h"

namespace mlir::kernel {

using TermSet = llvm::SetVector<Term>;

/// Adds `term` and all that it is made of to `parts`, operands first.
void collectParts(Term term, TermSet &parts);
SmallVector<Term> getVariables(Term term);

/// Rebuilds `term` from the bottom up. `replace` sees each part once its
/// operands are rebuilt, and may return it.
Term rewrite(Term term, function_ref<Term(Term)> replace);

/// A term congruent to `term` modulo 2^`bits`, without the wraps that do not
/// change that.
Term stripWraps(Term term, unsigned bits);

/// `condition` without those of its inequalities that differ from a stricter
/// one only in their constant.
Term dropWeakerTests(Term condition);

/// The part of `term` that differs between the elements of a tile, were nothing
/// to wrap.
Term getVaryingPart(Term term);

/// Values for variables, and so for any term.
class Valuation {
public:
  /// A variable that was not set has the value nearest to 0 that it can.
  void set(Term variable, const Int &value);
  Int evaluate(Term term);
  bool holds(Term condition) { return evaluate(condition) != 0; }

private:
  DenseMap<Term, Int> variables, known;
};

/// The value of the operation `term` when its operands have these values.
Int applyOperation(Term term, ArrayRef<Int> operands);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_TERMWALKS_H
