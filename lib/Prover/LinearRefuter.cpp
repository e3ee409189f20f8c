//===- LinearRefuter.cpp - Refuting a condition by the simplex method -----===//
//
// Tests that must hold go into a tableau. A disjunction waits until all of its
// arms but one contradict the tableau, and then that arm must hold. There is no
// search, so what needs a case split is left to Z3.
//
//===----------------------------------------------------------------------===//

#include "Methods.h"
#include "Tableau.h"
#include "kernel/Analysis/Budgets.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

namespace {
class Refuter {
public:
  explicit Refuter(const TermSet &atoms) : tableau(atoms) {}

  bool refute(Term condition) {
    assume(condition);
    for (unsigned round = 1; budgets::simplexRounds.allows(round); ++round) {
      while (!tableau.isEmpty() && propagate(/*probes=*/false))
        ;
      if (tableau.isEmpty() || !propagate(/*probes=*/true))
        break;
    }
    return tableau.isEmpty();
  }

private:
  static SmallVector<Term> getArms(Term negation) {
    Term inner = negation->operands[0];
    if (inner->is(Kind::Zero))
      return {notNegative(inner->operands[0] - 1),
              notNegative(-inner->operands[0] - 1)};
    return llvm::map_to_vector(inner->operands, [](Term x) { return ~x; });
  }

  void assume(Term condition) {
    for (Term part : getConjuncts(condition)) {
      if (tableau.isEmpty() || !assumed.insert(part).second)
        continue;
      contradicted.insert(~part);
      if (part->is(Kind::Not))
        disjunctions.push_back(getArms(part));
      else
        tableau.add(part->operands[0], part->is(Kind::Zero));
    }
  }

  bool contradicts(Term condition, bool probes) {
    if (contradicted.contains(condition))
      return true;
    if (assumed.contains(condition))
      return false;
    auto recurse = [&](Term part) { return contradicts(part, probes); };
    if (condition->is(Kind::Not))
      return llvm::all_of(getArms(condition), recurse);
    if (condition->is(Kind::All))
      return llvm::any_of(condition->operands, recurse);
    if (!probes || !survivors.insert(condition).second ||
        !budgets::simplexProbes.allows(++probesMade))
      return false;
    bool isEmpty =
        tableau.contradicts(condition->operands[0], condition->is(Kind::Zero));
    if (isEmpty)
      contradicted.insert(condition);
    return isEmpty;
  }

  /// Whether anything new was learnt.
  bool propagate(bool probes) {
    survivors.clear();
    bool changed = false;
    for (SmallVector<Term> &arms : std::exchange(disjunctions, {})) {
      if (tableau.isEmpty() ||
          llvm::any_of(arms, [&](Term arm) { return assumed.contains(arm); }))
        continue;
      llvm::erase_if(arms, [&](Term arm) { return contradicts(arm, probes); });
      changed |= arms.size() <= 1;
      if (arms.empty())
        tableau.markEmpty();
      else if (arms.size() == 1)
        assume(arms[0]);
      else
        disjunctions.push_back(std::move(arms));
    }
    return changed;
  }

  Tableau tableau;
  unsigned probesMade = 0;
  DenseSet<Term> assumed, contradicted, survivors;
  std::vector<SmallVector<Term>> disjunctions;
};
} // namespace

bool mlir::kernel::refuteLinearly(Term condition) {
  TermSet atoms;
  collectParts(condition, atoms);
  atoms.remove_if([](Term part) { return !isAtom(part); });
  return budgets::simplexAtoms.allows(atoms.size()) &&
         Refuter(atoms).refute(condition);
}
