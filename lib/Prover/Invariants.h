//===- Invariants.h - Inferring what stays true in loops ------------------===//
//
// Guess many simple inequalities about each carried value, assume them all, and
// drop any that fails on entry or is not kept by an iteration, until none does
// (Houdini: Flanagan and Leino, FME 2001). For a binary search, 0 <= lo,
// lo <= hi and hi <= n survive.
//
// What a search has found means nothing until it sets a flag, as `break` and
// `return` do. So a guess that fails may still hold where a flag is
// set.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_PROVER_INVARIANTS_H
#define KERNEL_LIB_PROVER_INVARIANTS_H

#include "kernel/Analysis/Loops.h"
#include "kernel/Prover/Prover.h"

namespace mlir::kernel {

class Invariants {
public:
  explicit Invariants(Prover &prover) : prover(prover) {}

  /// Infers invariants of the loops that `question` depends on, and says
  /// whether it depends on any. Short of `Effort::Full`, it may give them up.
  bool infer(Term question, Effort effort);

  /// `question` and the invariants that bear on it. Adds the launch checks that
  /// those rely on to `checks`.
  Term addTo(Term question, const Point &point, SmallVectorImpl<Term> &checks);

private:
  /// `sign` times (bound - subject) is at least `gap`, for each element. The
  /// bound is the sum of those of its parts that are set.
  struct Invariant {
    Carried subject;
    int64_t sign, gap;
    /// A value from before the loop, or another that it carries.
    Value value = {};
    Term fixed = {};
    /// Counted once for each iteration so far.
    Term perIteration = {};
    /// If set, it holds only while this carried boolean is true.
    Value flag = {};
    /// The run of `infer` that found it, whose launch checks it needs.
    size_t run = 0;
  };
  enum class Moment { Entry, Iteration, NextIteration };

  SmallVector<Carried> findRelevant(Term question, Effort effort);
  SmallVector<Invariant> guess(const Carried &subject);
  /// The guesses that hold, and the weaker ones that are left of the others.
  static SmallVector<Invariant>
  sift(ArrayRef<Invariant> guesses,
       function_ref<bool(const Invariant &)> holds);
  Term state(const Invariant &invariant, Moment moment, Term element,
             const LoopIteration *iteration);
  bool check(const Invariant &invariant, Moment moment);

  Prover &prover;
  DenseMap<Value, SmallVector<Invariant>> bySubject;
  /// The subjects whose inference took more than a brief effort.
  DenseSet<Value> givenUp;
  SmallVector<SmallVector<Term>> checksOfRuns;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_PROVER_INVARIANTS_H
