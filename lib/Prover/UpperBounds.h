//===- UpperBounds.h - The most that a term can be, in launch values ------===//

#ifndef KERNEL_LIB_PROVER_UPPERBOUNDS_H
#define KERNEL_LIB_PROVER_UPPERBOUNDS_H

#include "kernel/Analysis/Term.h"

namespace mlir::kernel {

/// A term that can be relied on in launches that meet `proviso`.
struct Provisional {
  Term term, proviso;
};

/// A bound holds wherever the facts do, in launches that meet `conditions`.
/// Every bound is null where none is known.
class UpperBounds {
public:
  /// A value from memory counts as bounded by its own range only where that is
  /// within `modest` of 0.
  UpperBounds(TermBuilder &terms, const Int &modest)
      : terms(terms), modest(modest) {}

  /// The proviso joins `conditions` if a bound uses the fact.
  void assume(Term fact, Term proviso);
  void assume(Term fact) { assume(fact, terms.truth(true)); }

  Term upper(Term term);
  Term lower(Term term) {
    Term bound = upper(-term);
    return bound ? -bound : Term();
  }
  /// That `a` is at most `b`, of which one is a launch value, together with the
  /// conditions that this needs; null if no launch condition says so.
  Term ensureAtMost(Term a, Term b);
  /// All that the bounds have relied on since this was last called.
  Term takeConditions() { return terms.all(std::exchange(conditions, {})); }

  /// Terms that the facts keep from being negative.
  ArrayRef<Provisional> getFacts() const { return facts; }

private:
  void addFact(Term fact, Term proviso, unsigned splits);
  Term bound(Term term, bool above);
  Term boundAbove(Term term);
  Term boundWithout(size_t fact, Term term);
  Term boundByGroups(Term term, Term group);
  Term boundByParts(Term term);
  Term boundByGathering(Term term);
  Term boundByArms(Term term);
  Term boundMultiple(Term &sum);
  Term boundLinear(Polynomial sum);
  Term boundByFacts(Polynomial &sum);
  Term boundPlainly(const Polynomial &sum);
  Term boundAtom(Term atom, bool above);
  Term boundByMeaning(Term atom, bool above);
  Term boundChoice(Term choice, bool above);
  Term boundProduct(Term a, Term b, bool above);

  TermBuilder &terms;
  Int modest;
  /// One in use is null for the time.
  SmallVector<Provisional> facts;
  SmallVector<Term> conditions;
  unsigned factsInUse = 0, armsEntered = 0, steps = 0;
  /// Whether this bounds one case of `boundByGroups`.
  bool isCase = false;
  DenseMap<Term, Provisional> known;
};

/// `condition` if the launcher can evaluate it and some launch might meet it;
/// otherwise null.
Term keepIfCheckable(Term condition);

} // namespace mlir::kernel

#endif // KERNEL_LIB_PROVER_UPPERBOUNDS_H
