//===- Beliefs.h - What the compiler believes, and how each is tested -----===//

#ifndef KERNEL_LIB_AUDIT_BELIEFS_H
#define KERNEL_LIB_AUDIT_BELIEFS_H

#include "Evaluator.h"
#include "kernel/Prover/Collisions.h"

namespace mlir::kernel::audit {

/// The term of each integer value, and the facts and loop invariants that a
/// proof at each access may assume.
class ValueBeliefs {
public:
  explicit ValueBeliefs(Prover &prover);

  /// Gives each value a fresh allowance of elements.
  void beginLaunch() { spent.clear(); }
  void checkTerm(Value value, const Interpreter &run, Evaluator &evaluator);
  void checkFacts(AccessOp access, Evaluator &evaluator);

private:
  struct Assumptions {
    /// A variable that, at its largest, makes the question itself true.
    Term slack;
    Term facts, withInvariants;
    /// The launch checks that the invariants rely on.
    Term conditions;
  };
  const Assumptions &getAssumptions(AccessOp access);
  /// Calls `visit` with each of `count` elements or, once `key` has used up
  /// half of its allowance, with ever fewer.
  void sample(const void *key, int64_t count,
              function_ref<void(uint32_t)> visit);

  Prover &prover;
  int64_t allowance;
  DenseMap<const void *, int64_t> spent;
  DenseMap<Value, Term> terms;
  DenseMap<Operation *, Assumptions> assumptions;
};

/// That each enabled index is inside its own dimension; and in scheduled IR,
/// the access's vectors, mask shape and constant steps.
void checkAccess(AccessOp access, const Places &places, const Interpreter &run,
                 Findings &findings);
/// That a view is inside its source, and aligned as it claims.
void checkView(ViewOp view, const Interpreter &run, Findings &findings);
/// That a loop's step is positive.
void checkStep(scf::ForOp loop, const APInt &step, const Interpreter &run,
               Findings &findings);

/// That wherever two threads of one block touch one byte, one of them writing,
/// `Collisions` says that they can. Barriers between them change nothing, so
/// this sees a wrong answer that the simulator would find hidden by luck.
class ThreadBeliefs {
public:
  ThreadBeliefs(Collisions &collisions, const Interpreter &run,
                Findings &findings)
      : collisions(collisions), run(run), findings(findings) {}

  void check(AccessOp access, const Places &places);

private:
  /// The threads of one run of an access that touch one element of memory: the
  /// lowest and the highest are enough to tell how far apart any two are.
  struct Touch {
    uint64_t address;
    uint32_t lowest, highest;
  };
  struct Run {
    SmallVector<Iteration, 2> loops;
    /// In the order of their addresses.
    std::vector<Touch> touches;
  };
  struct Conflict {
    Reach reach = Reach::None;
    uint64_t address = 0;
    uint32_t earlier = 0, later = 0;
  };

  Run record(AccessOp access, const Places &places) const;
  static Conflict findFarthest(const Run &earlier, int64_t earlierBytes,
                               const Run &later, int64_t laterBytes);
  void compare(AccessOp earlier, const Run &earlierRun, AccessOp later,
               const Run &laterRun);

  Collisions &collisions;
  const Interpreter &run;
  Findings &findings;
  /// The first run of each access, and its latest few.
  llvm::MapVector<Operation *, SmallVector<Run, 1>> history;
  int64_t budget = 1 << 22;
};

} // namespace mlir::kernel::audit

#endif // KERNEL_LIB_AUDIT_BELIEFS_H
