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
#include "kernel/Dialect/Statistics.h"

#include <memory>

namespace mlir::kernel {

enum class Answer { Never, Possible, Undecided };

/// How hard to try. Each does what those before it do.
enum class Effort {
  /// A short search for an example.
  Minimal,
  /// Everything but Z3.
  Quick,
  /// Z3 for a moment: enough where failing costs only a guard or a barrier.
  Brief,
  Full,
};

enum class Method { NormalForm, LocalSearch, Simplex, Z3 };

/// "the simplex method", to follow "by".
StringRef getName(Method method);

struct Decision {
  Answer answer = Answer::Undecided;
  /// Values under which the condition holds, if it is `Possible`.
  Valuation example = {};
  /// What found the answer, if there is one.
  Method method = Method::NormalForm;
  /// If there is none, the budgets that ran out on the way.
  SmallVector<const Counter *, 0> limits = {};
  /// The number of its file if queries are being dumped, or else 0.
  unsigned query = 0;

  bool isNever() const { return answer == Answer::Never; }
  /// Adds to `limits` those of `reached` that `effort` did not go past.
  void addLimits(ArrayRef<const Counter *> reached, Effort effort);
};

/// How much work Z3 may do, in its own deterministic units.
struct Budget {
  uint64_t brief, full, inAll;

  /// For one pass over a kernel with that many accesses.
  static Budget forAccesses(uint64_t accesses, uint64_t factor = 1);
};

class IntegerSolver;

class Solver {
public:
  explicit Solver(Budget budget);
  ~Solver();

  /// Whether the quick methods show that `condition` never holds.
  bool refutes(Term condition) {
    return decide(condition, Effort::Quick).isNever();
  }
  Decision decide(Term condition, Effort effort);

private:
  Decision attempt(Term condition, Effort effort);
  Decision decideWithZ3(Term condition, uint64_t allowance,
                        const Counter &limit);

  Budget budget;
  /// Each answer, and how many efforts have been made for it.
  DenseMap<Term, std::pair<Decision, unsigned>> known;
  /// Conditions without the wraps that they rule out.
  DenseMap<Term, Term> settled;
  /// Made on first use: Z3 takes longer to start than most kernels to check.
  /// It is discarded once it has been interrupted.
  std::unique_ptr<IntegerSolver> integers;
};

} // namespace mlir::kernel

#endif // KERNEL_PROVER_SOLVER_H
