//===- TermParts.h - Taking terms apart, and putting them together --------===//

#ifndef KERNEL_ANALYSIS_TERMPARTS_H
#define KERNEL_ANALYSIS_TERMPARTS_H

#include "kernel/Analysis/Term.h"

namespace mlir::kernel {

/// The operation of `term` on other operands, simplified.
Term rebuild(Term term, ArrayRef<Term> operands);

/// `product` over `part`, which may leave 1; null unless each factor of `part`
/// is one of `product`.
Term getCofactor(Term product, Term part);

/// The factors of a monomial that are launch values, and the others. Either
/// product may be 1.
struct Factors {
  Term fixed, varying;
};
Factors splitFactors(Term product);

/// The monomials of `sum` that are not launch values.
Term dropLaunchPart(Term sum);

/// The greatest common divisor of the coefficients; 0 if there are none.
Int getContent(const Polynomial &sum);
/// `sum` over `common`, which divides its coefficients, rounded down.
Term divideThrough(Term sum, const Int &common);

/// A product of launch values and a constant, such that `sum` has each monomial
/// of that times `part`; null if there is none. Constant summands are ignored.
Term findMultiple(Term sum, Term part);

/// Whether some part of `term` passes `test`.
bool hasPart(Term term, function_ref<bool(Term)> test);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_TERMPARTS_H
