//===- Prover.h - Proving conditions where an op runs ---------------------===//

#ifndef KERNEL_PROVER_PROVER_H
#define KERNEL_PROVER_PROVER_H

#include "kernel/Prover/Facts.h"
#include "kernel/Prover/Solver.h"

namespace mlir::kernel {

struct Proof {
  /// `Never`, that is, the goal never fails, if it is proved.
  Decision failure;
  /// The condition under which the goal fails, to ask for a better example.
  Term failing = {};
  /// Conditions on launch values that the proof relies on.
  SmallVector<Term> launchChecks = {};

  bool holds() const { return failure.isNever(); }
};

class Invariants;

/// Everything that a pass needs to ask questions about one kernel in normal
/// form. The pass must not change the values that it still asks about.
class Prover {
public:
  explicit Prover(FuncOp kernel, SymbolicValues::Options options = {},
                  unsigned patience = 1);
  ~Prover();

  /// Proves `goal` wherever `point` runs and `premise` holds. It adds launch
  /// checks against wrap-around, and infers loop invariants, only if it must.
  Proof prove(const Point &point, Term premise, Term goal,
              Effort effort = Effort::Full);
  /// As `prove`, with the invariants that are known or assumed so far.
  Proof proveWithInvariants(const Point &point, Term premise, Term goal,
                            Effort effort);
  /// Records that these launch checks will be made, so later proofs get them
  /// free.
  void adopt(ArrayRef<Term> launchChecks);

  /// Whether `condition` can hold when all of `points` run.
  Decision decide(ArrayRef<Point> points, Term condition,
                  Effort effort = Effort::Brief);
  /// An example of `condition`, which can hold, with small values and as many
  /// of `wishes` as can be had.
  Valuation findPlainExample(Term condition, Valuation example,
                             ArrayRef<Term> wishes);
  /// `check`, made only for launches that can reach `op`.
  Term restrictToLaunchesReaching(Operation *op, Term check);

  TermBuilder terms;
  SymbolicValues values;
  Facts facts;
  Solver solver;

private:
  Proof refute(Operation *op, Term failing, Effort effort);

  std::unique_ptr<Invariants> invariants;
  TermSet adopted;
  DenseMap<std::pair<Term, Term>, Term> noWrapConditions;
};

std::string describeExtent(Value buffer, unsigned dimension, const Int &extent);

/// The values in `example` of the variables that `term` depends on, for a note:
/// "ids has 5 elements, n is 7 and the block is 2". Empty if there are none.
SmallVector<std::string> describeExample(Term term, Valuation &example);

} // namespace mlir::kernel

#endif // KERNEL_PROVER_PROVER_H
