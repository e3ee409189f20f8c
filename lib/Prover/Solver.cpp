//===- Solver.cpp - Whether a condition can hold --------------------------===//

#include "Methods.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

Solver::Solver(Budget budget) : budget(budget) {}
Solver::~Solver() = default;

/// `condition`, and that one element of a tile has one value.
static Term addCongruence(Term condition) {
  SmallVector<Term> elements = getVariables(condition), all = {condition};
  llvm::erase_if(elements, [](Term x) { return x->operands.empty(); });
  constexpr size_t most = 64;
  elements.truncate(std::min(elements.size(), most));
  for (auto [i, a] : llvm::enumerate(elements))
    for (Term b : ArrayRef(elements).take_front(i))
      if (a->symbol == b->symbol)
        all.push_back(
            implies(equal(a->operands[0], b->operands[0]), equal(a, b)));
  return condition->builder->all(all);
}

/// An equivalent condition without the wraps that it rules out. That matters
/// under products, which can only then be multiplied out.
static Term settleWraps(Term condition) {
  DenseSet<Term> tried;
  constexpr unsigned mostWraps = 24;
  int proofsLeft = 12;
  while (tried.size() < mostWraps) {
    TermSet parts;
    collectParts(condition, parts);
    bool hasProduct =
        llvm::any_of(parts, [](Term part) { return part->is(Kind::Product); });
    const Term *next = llvm::find_if(parts, [&](Term part) {
      return part->is(Kind::Wrap) && !tried.contains(part);
    });
    if (next == parts.end())
      break;
    Term wrapped = *next, exact = wrapped->operands[0];
    tried.insert(wrapped);
    // What is built on a wrap that stays is seldom bounded.
    TermSet inside;
    collectParts(exact, inside);
    bool isPromising = hasProduct && llvm::none_of(inside, [](Term part) {
                         return part->is(Kind::Wrap);
                       });
    Term fits = within(exact, Interval::ofSigned(int64_t(wrapped->constant)));
    if (llvm::all_of(getConjuncts(fits), [&](Term test) {
          return (condition & test) == condition ||
                 (isPromising && --proofsLeft >= 0 &&
                  refuteLinearly(addLemmas(condition & ~test)));
        }))
      condition = fits & rewrite(condition, [&](Term part) {
                    return part == wrapped ? exact : part;
                  });
  }
  return condition;
}

/// Whether the condition states a test and its opposite.
static bool contradictsItself(Term condition) {
  SmallVector<Term, 4> parts = getConjuncts(condition);
  DenseSet<Term> stated(parts.begin(), parts.end());
  return condition->isFalse() ||
         llvm::any_of(parts, [&](Term part) { return stated.contains(~part); });
}

static Decision search(Term condition, unsigned steps) {
  std::optional<Valuation> example =
      searchLocally(addCongruence(condition), {}, steps);
  return example ? Decision{Answer::Possible, std::move(*example)} : Decision();
}

Decision Solver::attempt(Term condition, Effort effort) {
  constexpr unsigned fewSteps = 64, manySteps = 400, briefShare = 16;
  switch (effort) {
  case Effort::Glance:
    return contradictsItself(condition) ? Decision{Answer::Never}
                                        : search(condition, fewSteps);
  case Effort::Quick:
    return refuteLinearly(
               addLemmas(settled[condition] = settleWraps(condition)))
               ? Decision{Answer::Never}
               : search(condition, manySteps);
  case Effort::Brief:
    return decideWithZ3(condition, budget.perQuery / briefShare);
  case Effort::Full:
    return decideWithZ3(condition, budget.perQuery);
  }
  llvm_unreachable("every effort has a method");
}

Decision Solver::decide(Term condition, Effort effort) {
  auto &[decision, attempts] = known[condition];
  while (decision.answer == Answer::Undecided && attempts <= unsigned(effort))
    decision = attempt(condition, Effort(attempts++));
  return decision;
}

Decision Solver::decideWithZ3(Term original, uint64_t allowance) {
  if (budget.inAll == 0)
    return {};
  Term condition = addCongruence(settled.at(original));
  original = addCongruence(original);
  if (!integers)
    integers = std::make_unique<IntegerSolver>();
  integers->reset();
  integers->add(addLemmas(condition));

  uint64_t granted = std::min(allowance, budget.inAll), left = granted;
  Decision decision;
  // A model may give an atom a value that its operands do not. Each round tells
  // Z3 more about the atoms that it got wrong.
  constexpr unsigned mostRounds = 24, steps = 32;
  for (unsigned round = 0; round < mostRounds; ++round) {
    Answer answer = integers->check(left);
    if (answer == Answer::Undecided)
      integers.reset();
    if (answer != Answer::Possible) {
      decision.answer = answer;
      break;
    }
    auto model = [&](Term term) { return integers->getValue(term); };
    Valuation start;
    SmallVector<Term> refinements;
    for (Term atom : SmallVector<Term>(integers->getAtoms())) {
      if (atom->is(Kind::Variable))
        start.set(atom, model(atom));
      else if (model(atom) !=
               applyOperation(atom, llvm::map_to_vector(atom->operands, model)))
        refinements.push_back(getRefinement(atom, model));
    }
    if (auto example = searchLocally(original, start, steps)) {
      decision = {Answer::Possible, std::move(*example)};
      break;
    }
    Term learnt = condition->builder->all(refinements);
    if (learnt->isTrue())
      break;
    integers->add(addLemmas(learnt));
  }
  budget.inAll -= granted - left;
  return decision;
}
