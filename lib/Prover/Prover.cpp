//===- Prover.cpp - Proving conditions where an op runs -------------------===//

#include "kernel/Prover/Prover.h"

#include "Invariants.h"
#include "Methods.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Prover/LaunchBounds.h"
#include "kernel/Prover/Trace.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using Role = Symbol::Role;

static Budget getBudget(FuncOp kernel, Purpose purpose) {
  uint64_t accesses = 0;
  kernel.walk([&](AccessOp) { ++accesses; });
  return Budget::forAccesses(
      accesses, purpose == Purpose::Recheck ? budgets::recheckFactor : 1);
}

Prover::Prover(FuncOp kernel, SymbolicValues::Options options, Purpose purpose)
    : values(kernel, terms, options), facts(values),
      solver(getBudget(kernel, purpose)),
      invariants(std::make_unique<Invariants>(*this)) {}

Prover::~Prover() = default;

void Prover::adopt(ArrayRef<Term> launchChecks) {
  adopted.insert_range(launchChecks);
}

Decision Prover::decide(ArrayRef<Point> points, Term condition, Effort effort) {
  if (condition->isFalse())
    return {Answer::Never};
  Term withFacts = facts.addFacts(condition, points);
  Decision decision = solver.decide(withFacts, effort);
  if (ProofTrace *trace = ProofTrace::getCurrent())
    trace->explainQuestion(points, condition, withFacts, decision);
  return decision;
}

Term Prover::restrictToLaunchesReaching(Operation *op, Term check) {
  Term reached = terms.all(
      llvm::filter_to_vector(getConjuncts(facts.getPathCondition(op)),
                             [](Term part) { return part->isLaunchValue; }));
  return implies(reached, check);
}

namespace {
/// That a wrap does not happen, and the launch check that would make it so.
struct Assumption {
  Term fits, check;
};
} // namespace

/// Shows that `failing` never holds, with as few launch checks as it can.
Proof Prover::refute(Operation *op, Term failing, Effort effort) {
  Decision search = solver.decide(failing, Effort::Minimal);
  if (search.isNever())
    return {std::move(search), failing};

  TermSet parts;
  collectParts(failing, parts);
  SmallVector<Assumption> assumptions;
  Term known = failing;
  for (Term part : parts) {
    if (!part->is(Kind::Wrap) ||
        !budgets::wrapAssumptions.allows(assumptions.size() + 1))
      continue;
    auto [entry, isNew] = noWrapConditions.try_emplace({part, known});
    if (isNew)
      entry->second = getNoWrapCondition(part, known);
    Term check = entry->second;
    if (!check)
      continue;
    Assumption assumption = {
        within(part->operands[0], Interval::ofSigned(int64_t(part->constant))),
        restrictToLaunchesReaching(op, check)};
    if (assumption.check->isTrue() || adopted.contains(assumption.check))
      failing = failing & assumption.fits;
    else
      assumptions.push_back(assumption);
  }
  auto assuming = [&](ArrayRef<Assumption> chosen) {
    Term condition = failing;
    for (const Assumption &assumption : chosen)
      condition = condition & assumption.fits;
    return condition;
  };

  Term assumed = assuming(assumptions);
  Proof proof = {solver.decide(assumed, effort), assumed};
  if (!proof.holds())
    return proof;
  // Outer wraps go first: they may be needless, and never enable an inner one.
  for (size_t i = assumptions.size(); i-- > 0;) {
    SmallVector<Assumption> fewer = assumptions;
    fewer.erase(fewer.begin() + i);
    Term weaker = assuming(fewer);
    Decision decision =
        solver.decide(weaker, std::clamp(effort, Effort::Quick, Effort::Brief));
    if (decision.isNever()) {
      assumptions = fewer;
      proof = {std::move(decision), weaker};
    }
  }
  for (const Assumption &assumption : assumptions)
    proof.launchChecks.push_back(assumption.check);
  return proof;
}

/// Proves each part of `goal` by refuting its negation. One part that plainly
/// fails saves the work on the others, so all get the quick methods first. The
/// result is that of the part that decides the whole, with the launch checks of
/// all.
static Proof proveParts(Term goal, Effort effort,
                        function_ref<Proof(Term, Effort)> refute) {
  Proof proved = {{Answer::Never}}, undecided;
  SmallVector<Term> launchChecks;
  SmallVector<Term, 4> open = getConjuncts(goal);
  for (Effort now : {Effort::Minimal, Effort::Quick, effort}) {
    for (Term part : std::exchange(open, {})) {
      Proof proof = refute(~part, now);
      if (proof.failure.answer == Answer::Possible)
        return proof;
      llvm::append_range(launchChecks, proof.launchChecks);
      if (!proof.holds())
        open.push_back(part);
      (proof.holds() ? proved : undecided) = std::move(proof);
    }
  }
  if (!open.empty())
    return {std::move(undecided.failure), undecided.failing};
  proved.launchChecks = std::move(launchChecks);
  return proved;
}

Term Prover::addAssumptions(Term question, const Point &point,
                            SmallVectorImpl<Term> &checks) {
  return facts.addFacts(
      invariants->addTo(facts.addFacts(question, point), point, checks), point);
}

Proof Prover::proveWithInvariants(const Point &point, Term premise, Term goal,
                                  Effort effort) {
  return proveParts(goal, effort, [&](Term negation, Effort now) {
    SmallVector<Term> checks;
    Term failing = addAssumptions(premise & negation, point, checks);
    Proof proof = refute(point.op, failing, now);
    llvm::append_range(proof.launchChecks, checks);
    return proof;
  });
}

/// Those parts of a large query that speak only of what `question` does; null
/// if that is not much less.
static Term dropDistantFacts(Term query, Term question) {
  TermSet all, own, kept;
  collectParts(query, all);
  if (all.size() <= budgets::wholeQuestion.limit)
    return {};
  collectParts(question, own);
  Term near = query->builder->all(
      llvm::filter_to_vector(getConjuncts(query), [&](Term fact) {
        return llvm::all_of(getVariables(fact), [&](Term variable) {
          return own.contains(variable) ||
                 variable->symbol.role == Role::GridSize;
        });
      }));
  collectParts(near, kept);
  return 2 * kept.size() <= all.size() ? near : Term();
}

/// Whether `test` needs an extent to be large which the kernel never reads, as
/// that of a flat pointer. No fact can speak of it.
static bool needsUnreadExtent(Term test) {
  if (!test->is(Kind::NotNegative))
    return false;
  return llvm::any_of(Polynomial(test->operands[0]).monomials, [](auto &x) {
    const Symbol &symbol = x.factor->symbol;
    return x.coefficient > 0 && x.factor->is(Kind::Variable) &&
           symbol.role == Role::Extent &&
           llvm::none_of(symbol.value.getUsers(), [](Operation *user) {
             return isa<DimOp>(user) && !user->use_empty();
           });
  });
}

Proof Prover::prove(const Point &point, Term premise, Term goal,
                    Effort effort) {
  // Only an access that never runs could be proved, which is not worth a
  // search.
  if (effort != Effort::Full && !premise->isFalse() &&
      llvm::any_of(getConjuncts(goal), needsUnreadExtent) &&
      !facts.getPathCondition(point.op)->isFalse())
    return {{}, premise & ~goal};
  Statistics reached;
  ProofTrace *trace = ProofTrace::getCurrent();
  llvm::MapVector<Term, Proof> parts;
  Proof whole = proveParts(goal, effort, [&](Term negation, Effort now) {
    Term question = premise & negation,
         failing = facts.addFacts(question, point);
    Proof proof;
    if (Term near =
            now == Effort::Minimal
                ? Term()
                : dropDistantFacts(failing,
                                   question & facts.getPathCondition(point.op)))
      proof = refute(point.op, near, std::min(now, Effort::Brief));
    if (!proof.holds())
      proof = refute(point.op, failing, now);
    bool isOpen = proof.failure.answer == Answer::Possible ||
                  (!proof.holds() && now != Effort::Minimal);
    if (isOpen && invariants->infer(premise & negation, effort))
      proof = proveWithInvariants(point, premise, ~negation, now);
    if (trace)
      parts[~negation] = proof;
    return proof;
  });
  if (whole.failure.answer == Answer::Undecided)
    whole.failure.addLimits(reached.getCounters(), effort);
  if (trace)
    trace->explainProof(point.op, goal, parts.getArrayRef());
  return whole;
}

Valuation Prover::findPlainExample(Term condition, Valuation example,
                                   ArrayRef<Term> wishes) {
  SmallVector<Term> all;
  SmallVector<Term> variables = getVariables(condition);
  variables.truncate(budgets::witnessVariables.clamp(variables.size()));
  for (Term variable : variables)
    if (variable->symbol.role == Role::Extent)
      all.push_back(notNegative(variable - 5));
  llvm::append_range(all, wishes);
  for (int64_t most : {100'000, 5'000, 5})
    for (Term variable : variables)
      all.push_back(within(variable, Interval::of(-1, most)));
  Statistics spent;
  for (Term wish : all) {
    Effort effort = budgets::witnessWork.allows(spent.get(solverWork))
                        ? Effort::Brief
                        : Effort::Minimal;
    if (example.holds(wish)) {
      condition = condition & wish;
    } else if (Decision decision = solver.decide(condition & wish, effort);
               decision.answer == Answer::Possible) {
      condition = condition & wish;
      example = std::move(decision.example);
    }
  }
  return example;
}
