//===- Solver.cpp - Whether a condition can hold --------------------------===//

#include "Methods.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Prover/Trace.h"

#include <chrono>

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

/// In the order of `Method`.
static constexpr Counter answersBy[] = {
    {"answers-by-normal-form", "queries that contradict themselves"},
    {"answers-by-search", "queries for which local search found an example"},
    {"answers-by-simplex", "queries that the simplex method refuted"},
    {"answers-by-z3", "queries that Z3 settled"}};

StringRef mlir::kernel::getName(Method method) {
  switch (method) {
  case Method::NormalForm:
    return "the normal form";
  case Method::LocalSearch:
    return "local search";
  case Method::Simplex:
    return "the simplex method";
  case Method::Z3:
    return "Z3";
  }
  llvm_unreachable("every method has a name");
}

void Decision::addLimits(ArrayRef<const Counter *> reached, Effort effort) {
  for (const Counter *counter : reached)
    if (counter->isLimit && !llvm::is_contained(limits, counter))
      limits.push_back(counter);
  if (effort == Effort::Full)
    llvm::erase(limits, &budgets::z3BriefWork);
}

Budget Budget::forAccesses(uint64_t accesses, uint64_t factor) {
  return {budgets::z3BriefWork.limit * factor, budgets::z3Work.limit * factor,
          (budgets::z3PassWork.limit + budgets::z3WorkPerAccess * accesses) *
              factor};
}

Solver::Solver(Budget budget) : budget(budget) {}
Solver::~Solver() = default;

/// `condition`, and that one element of a tile has one value.
static Term addCongruence(Term condition) {
  SmallVector<Term> elements = getVariables(condition), all = {condition};
  llvm::erase_if(elements, [](Term x) { return x->operands.empty(); });
  elements.truncate(budgets::congruentElements.clamp(elements.size()));
  for (auto [i, a] : llvm::enumerate(elements))
    for (Term b : ArrayRef(elements).take_front(i))
      if (a->symbol == b->symbol)
        all.push_back(
            implies(equal(a->operands[0], b->operands[0]), equal(a, b)));
  return condition->builder->all(all);
}

static bool refuteWithLemmas(Term condition) {
  Term withLemmas = addLemmas(condition);
  solverWork.add(withLemmas->operands.size());
  return refuteLinearly(withLemmas);
}

/// An equivalent condition without the wraps that it rules out. That matters
/// under products, which can only then be multiplied out.
static Term settleWraps(Term condition) {
  DenseSet<Term> tried;
  unsigned proofs = 0;
  while (true) {
    TermSet parts;
    collectParts(condition, parts);
    bool hasProduct =
        llvm::any_of(parts, [](Term part) { return part->is(Kind::Product); });
    const Term *next = llvm::find_if(parts, [&](Term part) {
      return part->is(Kind::Wrap) && !tried.contains(part);
    });
    if (next == parts.end() || !budgets::settledWraps.allows(tried.size() + 1))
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
                 (isPromising && budgets::wrapProofs.allows(++proofs) &&
                  refuteWithLemmas(condition & ~test));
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
  return example ? Decision{Answer::Possible, std::move(*example),
                            Method::LocalSearch}
                 : Decision();
}

Decision Solver::attempt(Term condition, Effort effort) {
  switch (effort) {
  case Effort::Minimal:
    return contradictsItself(condition)
               ? Decision{Answer::Never}
               : search(condition, budgets::shortSearchSteps);
  case Effort::Quick: {
    if (refuteWithLemmas(settled[condition] = settleWraps(condition)))
      return {.answer = Answer::Never, .method = Method::Simplex};
    Decision decision = search(condition, budgets::searchSteps.limit);
    if (decision.answer == Answer::Undecided)
      budgets::searchSteps.add();
    return decision;
  }
  case Effort::Brief:
    return decideWithZ3(condition, budget.brief, budgets::z3BriefWork);
  case Effort::Full:
    return decideWithZ3(condition, budget.full, budgets::z3Work);
  }
  llvm_unreachable("every effort has a method");
}

Decision Solver::decide(Term condition, Effort effort) {
  auto &[decision, attempts] = known[condition];
  while (decision.answer == Answer::Undecided && attempts <= unsigned(effort)) {
    auto now = Effort(attempts++);
    Statistics reached;
    Decision next = attempt(condition, now);
    next.query = decision.query;
    if (next.answer == Answer::Undecided) {
      next.limits = std::move(decision.limits);
      next.addLimits(reached.getCounters(), now);
    } else {
      answersBy[unsigned(next.method)].add();
    }
    decision = std::move(next);
    if (ProofTrace *trace = ProofTrace::getCurrent())
      trace->dump(condition, decision);
  }
  return decision;
}

Decision Solver::decideWithZ3(Term original, uint64_t allowance,
                              const Counter &limit) {
  if (budget.inAll == 0) {
    budgets::z3PassWork.add();
    return {};
  }
  Term condition = addCongruence(settled.at(original));
  original = addCongruence(original);
  if (!integers)
    integers = std::make_unique<IntegerSolver>();
  integers->reset();
  integers->add(addLemmas(condition));

  uint64_t granted = std::min(allowance, budget.inAll), left = granted;
  Decision decision = {.method = Method::Z3};
  // A model may give an atom a value that its operands do not. Each round tells
  // Z3 more about the atoms that it got wrong.
  for (unsigned round = 1; budgets::z3Rounds.allows(round); ++round) {
    auto began = std::chrono::steady_clock::now();
    Answer answer = integers->check(left);
    if (answer == Answer::Undecided) {
      integers.reset();
      auto taken = std::chrono::steady_clock::now() - began;
      if (taken >= std::chrono::milliseconds(budgets::z3Milliseconds.limit))
        budgets::z3Milliseconds.add();
      else if (granted < allowance)
        budgets::z3PassWork.add();
      else
        limit.add();
    }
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
    if (auto example = searchLocally(original, start, budgets::modelSteps)) {
      decision = {Answer::Possible, std::move(*example), Method::Z3};
      break;
    }
    Term learnt = condition->builder->all(refinements);
    if (learnt->isTrue())
      break;
    integers->add(addLemmas(learnt));
  }
  budget.inAll -= granted - left;
  constexpr uint64_t unitsForOneLemma = 12;
  solverWork.add((granted - left) / unitsForOneLemma);
  return decision;
}
