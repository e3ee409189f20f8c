//===- ValueBeliefs.cpp - Terms, facts and invariants ---------------------===//

#include "Beliefs.h"

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;

ValueBeliefs::ValueBeliefs(Prover &prover) : prover(prover) {
  constexpr int64_t elementsPerLaunch = 1 << 15, fewestPerValue = 32;
  int64_t ops = 0;
  prover.values.getKernel().walk([&](Operation *) { ++ops; });
  allowance = std::max(elementsPerLaunch / ops, fewestPerValue);
}

void ValueBeliefs::sample(const void *key, int64_t count,
                          function_ref<void(uint32_t)> visit) {
  int64_t before = spent[key];
  int64_t chosen =
      std::min(count, std::max<int64_t>((allowance - before) / 2, 1));
  spent[key] += chosen;
  // An odd stride reaches every element of a tile. The very first sample is the
  // last element, and later runs go on where earlier ones stopped.
  constexpr uint64_t stride = 0x9e3779b1;
  for (int64_t i : llvm::seq(before, before + chosen))
    visit(uint32_t((uint64_t(i) * stride - 1) % uint64_t(count)));
}

static std::string describeValue(Value value) {
  if (Operation *op = value.getDefiningOp())
    return "this " + op->getName().getStringRef().str();
  return "argument " +
         std::to_string(cast<BlockArgument>(value).getArgNumber()) +
         " of this loop";
}

void ValueBeliefs::checkTerm(Value value, const Interpreter &run,
                             Evaluator &evaluator) {
  Type type = value.getType();
  if (isBuffer(type) || !getElementTypeOrSelf(type).isInteger())
    return;
  Term &term = terms[value];
  if (!term)
    term = prover.values.get(value, prover.values.getAnyElement(type));
  Operation *owner = value.getDefiningOp()
                         ? value.getDefiningOp()
                         : value.getParentBlock()->getParentOp();
  evaluator.moveTo(owner->getLoc());
  const Tile &tile = run.get(value);
  sample(value.getAsOpaquePointer(), int64_t(tile.size()), [&](uint32_t at) {
    evaluator.setElement(at);
    Int believed = evaluator.evaluate(term).value;
    if (Int seen = readAs(term, tile[at]); believed != seen)
      evaluator.report(Belief::Term,
                       describeValue(value) + " has " + spell(believed) +
                           " in " + describeElement(type, at),
                       "it has " + spell(seen), term);
  });
}

static bool mayHaveInvariants(Term variable) {
  const Symbol &symbol = variable->symbol;
  return symbol.role == Symbol::Role::Carried ||
         (symbol.role == Symbol::Role::IterationCount &&
          isa<scf::WhileOp>(symbol.op));
}

/// The prover only gives out facts that bear on a question, joined to it. So
/// the question here names all that the bounds check's would, and can be made
/// true.
const ValueBeliefs::Assumptions &ValueBeliefs::getAssumptions(AccessOp access) {
  if (auto found = assumptions.find(access); found != assumptions.end())
    return found->second;
  SymbolicValues &values = prover.values;
  Type type = access.getPointer().getType();
  Point point = {access, values.getAnyElement(type), getElementCount(type)};
  Term mask = values.getMask(access.getMask(), point.element);
  Term named = choose(mask, prover.terms.constant(1), prover.terms.constant(0));
  for (auto [dimension, operand] : llvm::enumerate(getIndices(access))) {
    Term index = values.get(operand, point.element);
    Term extent = values.getExtent(getBuffer(access), dimension);
    named = named + index + extent;
    Term goal = notNegative(index) & less(index, extent);
    // Proving it again makes the prover believe the invariants that it needs.
    if (llvm::any_of(getVariables(goal), mayHaveInvariants))
      prover.prove(point, mask, goal, Effort::Brief);
  }
  Term slack =
      prover.terms.variable({.value = access.getPointer()},
                            {named->range.low - 1, named->range.high + 1}, {});
  Term question = atMost(named, slack);
  SmallVector<Term> conditions;
  Term withInvariants = prover.addAssumptions(question, point, conditions);
  return assumptions[access] = {slack, prover.facts.addFacts(question, point),
                                withInvariants, prover.terms.all(conditions)};
}

void ValueBeliefs::checkFacts(AccessOp access, Evaluator &evaluator) {
  const Assumptions &assumed = getAssumptions(access);
  Type type = access.getPointer().getType();
  evaluator.moveTo(access.getLoc());
  evaluator.set(assumed.slack, assumed.slack->range.high);
  sample(access.getOperation(), getElementCount(type), [&](uint32_t at) {
    evaluator.setElement(at);
    bool hasInvariants = evaluator.evaluate(assumed.conditions).value != 0;
    for (Term fact :
         getConjuncts(hasInvariants ? assumed.withInvariants : assumed.facts))
      if (Evaluation truth = evaluator.evaluate(fact);
          truth.value == 0 && !truth.isArbitrary)
        evaluator.report(Belief::Fact,
                         "a fact holds at this " + getAccessNoun(access).str(),
                         "it is false for " + describeElement(type, at), fact);
  });
}
