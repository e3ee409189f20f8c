//===- Methods.h - The parts of the solver --------------------------------===//

#ifndef KERNEL_LIB_PROVER_METHODS_H
#define KERNEL_LIB_PROVER_METHODS_H

#include "kernel/Prover/Solver.h"

#include <z3.h>

namespace mlir::kernel {

/// An integer term that linear reasoning takes as an unknown.
inline bool isAtom(Term term) {
  return !term->isCondition() && !term->is(TermNode::Kind::Sum);
}

/// A measure of the time that queries take, which is the same on any machine.
inline constexpr Counter solverWork = {
    "solver-work", "lemmas and facts given to the methods, and Z3's work"};

/// `condition`, and linear consequences of what each of its atoms means.
Term addLemmas(Term condition);
/// A consequence of what `atom` means that rules out a model in which it has
/// the wrong value.
Term getRefinement(Term atom, function_ref<Int(Term)> model);

/// Whether `condition` has no solution in the rationals, by propagation alone.
bool refuteLinearly(Term condition);

/// Changes `start` one variable at a time, towards making `condition` hold.
std::optional<Valuation> searchLocally(Term condition, const Valuation &start,
                                       unsigned steps);

/// Z3, for linear integer arithmetic over atoms.
class IntegerSolver {
public:
  IntegerSolver();
  IntegerSolver(const IntegerSolver &) = delete;
  IntegerSolver &operator=(const IntegerSolver &) = delete;
  ~IntegerSolver();

  /// Forgets every condition.
  void reset();
  void add(Term condition);
  /// Does at most `allowance` work, and takes what it did from it.
  Answer check(uint64_t &allowance);
  /// The value in the last model, which need not respect what atoms mean.
  Int getValue(Term term);
  ArrayRef<Term> getAtoms() const { return atoms; }

private:
  Z3_ast translate(Term term);
  Z3_ast declare(Term atom);
  Z3_ast makeNumber(const Int &value);
  uint64_t getWorkDone();

  Z3_context context;
  Z3_solver solver = nullptr;
  Z3_model model = nullptr;
  uint64_t workDone = 0;
  DenseMap<Term, Z3_ast> translated;
  SmallVector<Term> atoms;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_PROVER_METHODS_H
