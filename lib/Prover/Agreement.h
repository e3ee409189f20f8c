//===- Agreement.h - What two runs that touch one place have in common ----===//

#ifndef KERNEL_LIB_PROVER_AGREEMENT_H
#define KERNEL_LIB_PROVER_AGREEMENT_H

#include "MixedRadix.h"
#include "kernel/Analysis/TermWalks.h"

namespace mlir::kernel {

/// Draws conclusions from equations between two runs. All of them hold where
/// the facts of both runs do, in launches that meet `condition`.
class Agreement {
public:
  /// The terms that fix a variable, such as the index of a load from memory
  /// that nothing writes; nothing if it is free.
  using GetInputs = function_ref<std::optional<SmallVector<Term>>(Term)>;

  Agreement(TermBuilder &terms, std::array<UpperBounds *, 2> runs,
            GetInputs getInputs)
      : condition(terms.truth(true)), apart(terms.truth(false)), terms(terms),
        runs(runs), getInputs(getInputs) {}

  /// `equation` holds in launches that meet `proviso`.
  void add(Equation equation, Term proviso);
  /// Takes apart one equation that passes `isWanted`; false if none can be.
  bool advance(function_ref<bool(Term)> isWanted);
  /// Whether `term` has one value in both runs.
  bool isAgreed(Term term);

  /// Together, these say all that the equations did.
  SmallVector<Equation> getEquations() const;
  /// Whether some equation is plainly false.
  bool isContradictory = false;
  Term condition;
  /// A launch condition that is enough, by itself, to make some equation false.
  Term apart;

private:
  struct Open {
    Equation equation;
    bool isStuck = false;
  };

  Equation cancel(Equation equation);
  void settle();
  bool rebuildDividends();
  void compareRanges(Equation equation);
  std::optional<DigitEquations> removeClamp(Equation equation);

  TermBuilder &terms;
  std::array<UpperBounds *, 2> runs;
  GetInputs getInputs;
  SmallVector<Open> open;
  TermSet agreed;
  DenseSet<Term> rebuilt;
  DenseMap<Term, bool> answers;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_PROVER_AGREEMENT_H
