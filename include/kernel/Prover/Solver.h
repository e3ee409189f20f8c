//===- Solver.h - Whether a condition can hold ----------------------------===//
//
// Four methods are tried, cheapest first: the normal form of terms, a local
// search for an example, the simplex method, and Z3. Neither of the last two
// sees a product. To them it is one more unknown, tied to its factors by
// lemmas, so every query is linear and ends within its budget.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_PROVER_SOLVER_H
#define KERNEL_PROVER_SOLVER_H

#include "kernel/Analysis/TermWalks.h"

#include <memory>

namespace mlir::kernel {

enum class Answer { Never, Possible, Undecided };

struct Decision {
  Answer answer = Answer::Undecided;
  /// Values under which the condition holds, if it is `Possible`.
  Valuation example = {};

  bool isNever() const { return answer == Answer::Never; }
};

/// How much work Z3 may do, in its own deterministic units.
struct Budget {
  uint64_t perQuery, inAll;

  /// For one pass over a kernel with that many accesses.
  static Budget forAccesses(uint64_t accesses) {
    return {2'000'000, 20'000'000 + 200'000 * accesses};
  }
};

class IntegerSolver;

class Solver {
public:
  explicit Solver(Budget budget);
  ~Solver();

  /// Whether the quick methods show that `condition` never holds.
  bool refutes(Term condition);
  /// An example, if the quick search finds one.
  std::optional<Valuation> findExample(Term condition);
  Decision decide(Term condition);

private:
  Term settleWraps(Term condition);
  Decision decideWithZ3(Term condition);

  Budget budget;
  DenseMap<Term, bool> refuted;
  DenseMap<Term, Decision> decided;
  /// Made on first use: Z3 takes longer to start than most kernels to check.
  std::unique_ptr<IntegerSolver> integers;
};

} // namespace mlir::kernel

#endif // KERNEL_PROVER_SOLVER_H
