//===- Prover.cpp - Proving conditions where an op runs -------------------===//

#include "kernel/Prover/Prover.h"

#include "Invariants.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Prover/LaunchBounds.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using Role = Symbol::Role;

static Budget getBudget(FuncOp kernel, unsigned patience) {
  uint64_t accesses = 0;
  kernel.walk([&](AccessOp) { ++accesses; });
  Budget budget = Budget::forAccesses(accesses);
  return {budget.perQuery * patience, budget.inAll * patience};
}

Prover::Prover(FuncOp kernel, SymbolicValues::Options options,
               unsigned patience)
    : values(kernel, terms, options), facts(values),
      solver(getBudget(kernel, patience)),
      invariants(std::make_unique<Invariants>(*this)) {}

Prover::~Prover() = default;

void Prover::adopt(ArrayRef<Term> launchChecks) {
  adopted.insert_range(launchChecks);
}

Decision Prover::decide(ArrayRef<Point> points, Term condition, Effort effort) {
  if (condition->isFalse())
    return {Answer::Never};
  return solver.decide(facts.addFacts(condition, points), effort);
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
  if (solver.decide(failing, Effort::Glance).isNever())
    return {{Answer::Never}};

  TermSet parts;
  collectParts(failing, parts);
  SmallVector<Assumption> assumptions;
  Term known = failing;
  constexpr size_t mostAssumptions = 32;
  for (Term part : parts) {
    if (!part->is(Kind::Wrap) || assumptions.size() == mostAssumptions)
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
  if (Decision decision = solver.decide(assumed, effort); !decision.isNever())
    return {std::move(decision), assumed};
  // Outer wraps go first: they may be needless, and never enable an inner one.
  for (size_t i = assumptions.size(); i-- > 0;) {
    SmallVector<Assumption> fewer = assumptions;
    fewer.erase(fewer.begin() + i);
    if (solver
            .decide(assuming(fewer),
                    std::clamp(effort, Effort::Quick, Effort::Brief))
            .isNever())
      assumptions = fewer;
  }
  return {{Answer::Never}, {}, llvm::map_to_vector(assumptions, [](auto x) {
            return x.check;
          })};
}

/// Proves each part of `goal` by refuting its negation. One part that plainly
/// fails saves the work on the others, so all get the quick methods first.
static Proof proveParts(Term goal, Effort effort,
                        function_ref<Proof(Term, Effort)> refute) {
  Proof whole = {{Answer::Never}};
  SmallVector<Term, 4> open = getConjuncts(goal);
  for (Effort now : {Effort::Glance, Effort::Quick, effort}) {
    for (Term part : std::exchange(open, {})) {
      Proof proof = refute(~part, now);
      if (proof.failure.answer == Answer::Possible)
        return proof;
      if (!proof.holds())
        open.push_back(part);
      llvm::append_range(whole.launchChecks, proof.launchChecks);
    }
  }
  return open.empty() ? whole : Proof();
}

Proof Prover::proveWithInvariants(const Point &point, Term premise, Term goal,
                                  Effort effort) {
  return proveParts(goal, effort, [&](Term negation, Effort now) {
    SmallVector<Term> checks;
    Term failing = invariants->addTo(facts.addFacts(premise & negation, point),
                                     point, checks);
    Proof proof = refute(point.op, facts.addFacts(failing, point), now);
    llvm::append_range(proof.launchChecks, checks);
    return proof;
  });
}

Proof Prover::prove(const Point &point, Term premise, Term goal,
                    Effort effort) {
  return proveParts(goal, effort, [&](Term negation, Effort now) {
    Proof proof =
        refute(point.op, facts.addFacts(premise & negation, point), now);
    if (proof.holds() || !invariants->infer(premise & negation))
      return proof;
    return proveWithInvariants(point, premise, ~negation, now);
  });
}

Valuation Prover::findPlainExample(Term condition, Valuation example,
                                   ArrayRef<Term> wishes) {
  SmallVector<Term> all;
  SmallVector<Term> variables = getVariables(condition);
  constexpr size_t mostVariables = 12;
  variables.truncate(std::min(variables.size(), mostVariables));
  for (Term variable : variables)
    if (variable->symbol.role == Role::Extent)
      all.push_back(notNegative(variable - 5));
  llvm::append_range(all, wishes);
  for (int64_t most : {100'000, 5'000, 5})
    for (Term variable : variables)
      all.push_back(within(variable, Interval::of(-1, most)));
  for (Term wish : all) {
    if (example.holds(wish)) {
      condition = condition & wish;
    } else if (Decision decision =
                   solver.decide(condition & wish, Effort::Brief);
               decision.answer == Answer::Possible) {
      condition = condition & wish;
      example = std::move(decision.example);
    }
  }
  return example;
}

std::string mlir::kernel::describeExtent(Value buffer, unsigned dimension,
                                         const Int &extent) {
  if (getBufferShape(buffer.getType()).size() == 1)
    return llvm::formatv("{0} has {1} element{2}", getBufferName(buffer),
                         spell(extent), extent == 1 ? "" : "s");
  return llvm::formatv("dimension {0} of {1} has extent {2}", dimension,
                       getBufferName(buffer), spell(extent));
}

static std::string describe(const Symbol &symbol, const Int &value) {
  std::string number = spell(value);
  const char *axis = symbol.number == 0 ? "x" : symbol.number == 1 ? "y" : "z";
  switch (symbol.role) {
  case Role::Argument:
    return getBufferName(symbol.value) + " is " + number;
  case Role::Extent:
    return describeExtent(symbol.value, symbol.number, value);
  case Role::Stride:
    return llvm::formatv("stride {0} of {1} is {2}", symbol.number,
                         getBufferName(symbol.value), number);
  case Role::GridSize:
    return llvm::formatv("num_programs {0} is {1}", axis, number);
  case Role::ProgramId:
    return llvm::formatv("program_id {0} is {1}", axis, number);
  case Role::Element:
    return "";
  default:
    break;
  }
  Location location =
      symbol.value ? symbol.value.getLoc() : symbol.op->getLoc();
  auto place = location->findInstanceOf<FileLineColLoc>();
  std::string line = place ? " on line " + std::to_string(place.getLine()) : "";
  if (symbol.role == Role::Trips)
    return llvm::formatv("the loop{0} has run {1} time{2}", line, number,
                         value == 1 ? "" : "s");
  if (symbol.role == Role::Carried)
    return llvm::formatv("the loop{0} carries {1} as value {2}", line, number,
                         cast<BlockArgument>(symbol.value).getArgNumber() +
                             !isa<scf::ForOp>(symbol.op));
  auto access = symbol.value.getDefiningOp<AccessOp>();
  if (!access || isBooleans(symbol.value.getType()))
    return "";
  return llvm::formatv("the {0}{1} gives {2}", getAccessNoun(access), line,
                       number);
}

SmallVector<std::string> mlir::kernel::describeExample(Term term,
                                                       Valuation &example) {
  SmallVector<Term> variables = getVariables(term);
  llvm::sort(variables, [](Term a, Term b) {
    return std::pair(a->symbol.role, a->id) < std::pair(b->symbol.role, b->id);
  });
  SmallVector<std::string> clauses;
  constexpr size_t mostClauses = 8;
  for (Term variable : variables) {
    std::string clause = describe(variable->symbol, example.evaluate(variable));
    if (!clause.empty() && clauses.size() < mostClauses &&
        !llvm::is_contained(clauses, clause))
      clauses.push_back(clause);
  }
  return clauses;
}
