//===- Prover.h - Proving conditions where an op runs ---------------------===//

#ifndef KERNEL_PROVER_PROVER_H
#define KERNEL_PROVER_PROVER_H

#include "kernel/Prover/Facts.h"
#include "kernel/Prover/Solver.h"

namespace mlir::kernel {

struct Proof {
  /// `Never`, that is, the goal never fails, if it is proved.
  Decision failure;
  /// The condition under which the goal fails, with the facts that were used.
  Term failing = {};
  /// Conditions on launch values that the proof relies on.
  SmallVector<Term> launchChecks = {};

  bool holds() const { return failure.isNever(); }
};

/// Why a pass asks.
enum class Purpose {
  /// To choose what to do. Giving up costs an error, a guard or a barrier.
  Decide,
  /// To confirm what an earlier pass proved. Giving up would refuse a kernel
  /// that is right, so the budgets are larger and each question gets every
  /// method.
  Recheck,
};

class Invariants;

/// Everything that a pass needs to ask questions about one kernel in normal
/// form. The pass must not change the values that it still asks about.
class Prover {
public:
  explicit Prover(FuncOp kernel, SymbolicValues::Options options = {},
                  Purpose purpose = Purpose::Decide);
  ~Prover();

  /// Proves `goal` wherever `point` runs and `premise` holds. It adds launch
  /// checks against wrap-around, and infers loop invariants, only if it must.
  Proof prove(const Point &point, Term premise, Term goal,
              Effort effort = Effort::Full);
  /// As `prove`, with the invariants that are known or assumed so far.
  Proof proveWithInvariants(const Point &point, Term premise, Term goal,
                            Effort effort);
  /// `question` and all that a proof at `point` may assume about it. Adds the
  /// launch checks that the invariants among that rely on to `checks`.
  Term addAssumptions(Term question, const Point &point,
                      SmallVectorImpl<Term> &checks);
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

} // namespace mlir::kernel

#endif // KERNEL_PROVER_PROVER_H
