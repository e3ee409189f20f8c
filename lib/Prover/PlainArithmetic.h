//===- PlainArithmetic.h - An index as its author thinks of it ------------===//
//
// The term of x[pid // n * pitch] has two wraps, and choices by the signs of
// pid and n. In a launch where n is not negative and nothing overflows, it is
// the polynomial div(pid, n) * pitch, to which masks can be matched.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_PROVER_PLAINARITHMETIC_H
#define KERNEL_LIB_PROVER_PLAINARITHMETIC_H

#include "UpperBounds.h"

namespace mlir::kernel {

/// All that it says holds wherever its facts do.
class PlainArithmetic {
public:
  explicit PlainArithmetic(TermBuilder &terms);

  /// Takes in those of `facts` that bear on `subjects`, in their plain form.
  void assume(Term facts, ArrayRef<Term> subjects);
  /// What `term` equals, in launches that meet the proviso.
  Provisional simplify(Term term);
  /// Null if no likely launch keeps `term` from being negative.
  Term getSignCondition(Term term);

  UpperBounds bounds;
  /// The facts that it has taken in.
  SmallVector<Provisional> facts;

private:
  Provisional compute(Term term);
  Term getFitCondition(Term exact, unsigned bits);

  TermBuilder &terms;
  /// Overflow is ruled out without the facts where it can be, which makes for
  /// shorter checks that many accesses share. These are for up to 32 bits, and
  /// for more.
  UpperBounds narrow, wide;
  DenseMap<Term, Provisional> known;
  DenseMap<Term, Term> signConditions;
};

/// Whether `choice` is how a division, or reading a number as unsigned, deals
/// with a negative operand.
bool correctsSign(Term choice);

/// `sum` with each x - n * div(x, n) in it written as mod(x, n).
Term foldRemainders(Term sum);

} // namespace mlir::kernel

#endif // KERNEL_LIB_PROVER_PLAINARITHMETIC_H
