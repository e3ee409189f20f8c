//===- Facts.cpp - What holds where an op runs ----------------------------===//

#include "kernel/Prover/Facts.h"

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/TermParts.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/RaceVerdicts.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using Role = Symbol::Role;

/// What facts about `variable` are filed under, whichever run it comes from.
static Symbol getKey(Term variable) {
  Symbol key = variable->symbol;
  key.iteration = nullptr;
  // Any element's digits are one key: an assert may speak of nothing else.
  if (key.role == Role::Element)
    key.detail = {};
  return key;
}

/// A launch check of ours that weighs cases says little about anything else,
/// and would slow every later question about its variables.
static bool isSimple(Term check) {
  return !hasPart(check, [](Term part) {
    return part->is(Kind::Min) || part->is(Kind::Max) || part->is(Kind::Choose);
  });
}

Facts::Facts(SymbolicValues &values) : values(values) {
  values.getKernel().walk<WalkOrder::PreOrder>([&](Operation *op) {
    order[op] = order.size();
    if (auto require = dyn_cast<RequireOp>(op);
        require && !require->hasAttr(separatesAttrName)) {
      // The launcher checks it whether or not the block gets that far.
      Term path = getPathCondition(op);
      for (Term part : getConjuncts(values.get(require.getCondition())))
        if (!require->hasAttr(derivedAttrName) || isSimple(part))
          for (Term variable : getVariables(implies(path, part)))
            requirements[getKey(variable)].push_back(implies(path, part));
    } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      // The loop's own variables bring its exit with them.
      for (Term variable :
           getVariables(values.get(loop.getConditionOp().getCondition())))
        if (const Symbol &symbol = variable->symbol;
            symbol.op != op && symbol.role != Role::Element &&
            !(symbol.value && isDefinedInside(symbol.value, op)))
          exits[getKey(variable)].push_back(loop);
    } else if (auto assertion = dyn_cast<AssertOp>(op)) {
      Value condition = assertion.getCondition();
      Term any =
          values.get(condition, values.getAnyElement(condition.getType()));
      for (Term variable : getVariables(any)) {
        if (variable->symbol.role == Role::Element && any->hasData)
          continue;
        SmallVector<AssertOp> &list = asserts[getKey(variable)];
        if (list.empty() || list.back() != assertion)
          list.push_back(assertion);
      }
    }
  });
}

Term Facts::getPathCondition(Operation *op, const LoopIteration *iteration) {
  SmallVector<Term> conditions;
  for (Region *region = op->getParentRegion();
       !isa<FuncOp>(region->getParentOp());
       region = region->getParentRegion()) {
    Operation *parent = region->getParentOp();
    bool first = region->getRegionNumber() == 0;
    if (auto branch = dyn_cast<scf::IfOp>(parent)) {
      Term condition = values.get(branch.getCondition(), {}, iteration);
      conditions.push_back(first ? condition : ~condition);
    } else if (auto counted = dyn_cast<scf::ForOp>(parent)) {
      Term counter = values.getCounter(
          counted, values.getIterationCount(counted, iteration), iteration);
      Value variable = counted.getInductionVar();
      conditions.push_back(values.getContinuation(counted, counter, iteration));
      if (!counted.getUnsignedCmp())
        conditions.push_back(
            equal(values.getInteger(variable, {}, iteration), counter));
    } else if (auto general = dyn_cast<scf::WhileOp>(parent);
               general && !first) {
      conditions.push_back(
          values.get(general.getConditionOp().getCondition(), {}, iteration));
    }
  }
  return values.getTerms().all(conditions);
}

Term Facts::getExitCondition(const LoopIteration *iteration) {
  auto loop = iteration && iteration->when == LoopIteration::When::Final
                  ? dyn_cast<scf::WhileOp>(iteration->loop)
                  : nullptr;
  if (!loop)
    return values.getTerms().truth(true);
  return implies(
      getPathCondition(loop, iteration->outer),
      ~values.get(loop.getConditionOp().getCondition(), {}, iteration));
}

void Facts::addExits(Term variable, const Point &point,
                     SmallVectorImpl<Term> &facts) {
  auto listed = exits.find(getKey(variable));
  if (listed == exits.end())
    return;
  size_t used = 0;
  for (scf::WhileOp loop : llvm::reverse(listed->second)) {
    Operation *later = loop->getBlock()->findAncestorOpInBlock(*point.op);
    if (later && precedes(loop, later) && budgets::exitsUsed.allows(++used))
      facts.push_back(
          ~values.get(loop.getConditionOp().getCondition(), {},
                      values.getLoopIteration(loop, LoopIteration::When::Final,
                                              point.iteration)));
  }
}

void Facts::addAssert(AssertOp assertion, Term element, int64_t elements,
                      const Point &point, SmallVectorImpl<Term> &facts) {
  Value condition = assertion.getCondition();
  int64_t count = getElementCount(condition.getType());
  TermBuilder &terms = values.getTerms();
  SmallVector<Term> chosen;
  if (element && elements == count)
    chosen.push_back(element);
  if (point.element && point.elements == count)
    chosen.push_back(point.element);
  if (chosen.empty())
    chosen = {terms.constant(0), terms.constant(count - 1)};
  for (Term at : chosen)
    facts.push_back(values.get(condition, at, point.iteration));
}

void Facts::addAsserts(Term variable, const Point &point,
                       SmallVectorImpl<Term> &facts) {
  auto listed = asserts.find(getKey(variable));
  if (listed == asserts.end())
    return;
  ArrayRef<AssertOp> before = listed->second;
  before = before.take_front(
      llvm::partition_point(
          before, [&](AssertOp op) { return precedes(op, point.op); }) -
      before.begin());

  // The element's number counts in the tile that the variable was read from.
  Term element = variable->operands.empty() ? Term() : variable->operands[0];
  int64_t elements =
      element ? getElementCount(variable->symbol.value.getType()) : 1;
  before = before.take_back(budgets::assertsSeen.clamp(before.size()));
  size_t used = 0;
  for (AssertOp assertion : llvm::reverse(before)) {
    Region *region = assertion->getParentRegion();
    auto general = dyn_cast<scf::WhileOp>(region->getParentOp());
    bool dominates = region->isAncestor(point.op->getParentRegion()) ||
                     (general && general->isProperAncestor(point.op));
    if (dominates && budgets::assertsUsed.allows(++used))
      addAssert(assertion, element, elements, point, facts);
  }
}

Term Facts::addFacts(Term question, ArrayRef<Point> points) {
  SmallVector<Term> facts = {question};
  for (const Point &point : points)
    facts.push_back(getPathCondition(point.op, point.iteration));

  // Facts bring in new variables, which have facts of their own.
  TermSet parts;
  size_t factsSeen = 0, partsSeen = 0;
  for (unsigned round = 1;
       factsSeen < facts.size() && budgets::factRounds.allows(round); ++round) {
    for (; factsSeen < facts.size(); ++factsSeen)
      collectParts(facts[factsSeen], parts);
    for (; partsSeen < parts.size(); ++partsSeen) {
      Term variable = parts[partsSeen];
      if (!variable->is(Kind::Variable))
        continue;
      if (variable->symbol.role == Role::ProgramId)
        facts.push_back(atMost(variable, variable->limit));
      if (!budgets::facts.allows(facts.size()))
        continue;
      facts.push_back(getExitCondition(variable->symbol.iteration));
      if (auto listed = requirements.find(getKey(variable));
          listed != requirements.end())
        llvm::append_range(facts, ArrayRef(listed->second)
                                      .take_front(budgets::requiresUsed.clamp(
                                          listed->second.size())));
      for (const Point &point : points) {
        addAsserts(variable, point, facts);
        addExits(variable, point, facts);
      }
    }
  }
  return dropWeakerTests(values.getTerms().all(facts));
}
