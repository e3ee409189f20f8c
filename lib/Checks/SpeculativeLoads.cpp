//===- SpeculativeLoads.cpp - Selects that stand in for a mask ------------===//
//
// Where the extent is known, a load is speculative if the selects' conditions
// would prove it. Of a flat pointer's tensor nothing is known, so any load
// through one could leave it. The question is then whether a select looks meant
// to bound the index, and no mask does so already:
//
//   where(i < n, load(p + i), 0)            bounds it from above
//   where(i == 0, 0, load(p + i - 1))       keeps it from being negative
//   where(i < k, load(p + i, i < n), 0)     the mask bounds it
//   where(i >= k, load(p + i), 0)           discards only what is inside
//
// That decides only whether to warn. What faults is decided on the device.
//
//===----------------------------------------------------------------------===//

#include "Bounds.h"
#include "kernel/Analysis/TermWalks.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using Role = Symbol::Role;

Term mlir::kernel::getUseCondition(const Obligation &obligation, Prover &prover,
                                   Reach reach) {
  auto load = dyn_cast<LoadOp>(*obligation.access);
  return load ? getUseCondition(load, obligation.point.element, prover.values,
                                reach)
              : prover.terms.truth(true);
}

bool mlir::kernel::isSpeculative(const Obligation &obligation, Prover &prover,
                                 Reach reach) {
  Term used = getUseCondition(obligation, prover, reach);
  return !used->isTrue() && prover
                                .prove(obligation.point, obligation.mask & used,
                                       obligation.getGoal(), Effort::Brief)
                                .holds();
}

static bool mentions(Term term, Term variable) {
  return llvm::is_contained(getVariables(term), variable);
}

static bool isPosition(Term variable) {
  return variable->symbol.role == Role::Element;
}

/// How `term` moves as `variable` grows, in a small launch.
static Int getSlope(Term term, Term variable) {
  Valuation point;
  auto set = [&](Term which, int64_t value) {
    point.set(which,
              std::clamp(Int(value), which->range.low, which->range.high));
  };
  for (Term other : getVariables(term))
    set(other, other->isLaunchValue ? 64 : 1);
  set(variable, 0);
  Int first = point.evaluate(term);
  set(variable, 128);
  return point.evaluate(term) - first;
}

/// Whether `variable` gets into `term` through a clamp, a remainder or bits, so
/// that the term need not follow it.
static bool isConfined(Term term, Term variable) {
  TermSet parts;
  collectParts(term, parts);
  return llvm::any_of(parts, [&](Term part) {
    if (part->is(Kind::Choose))
      return mentions(part->operands[1], variable) !=
             mentions(part->operands[2], variable);
    return llvm::is_contained({Kind::Min, Kind::Remainder, Kind::BitAnd,
                               Kind::BitOr, Kind::BitXor},
                              part->kind) &&
           mentions(part, variable);
  });
}

/// The constant that `term` adds, were nothing to wrap.
static Int getDisplacement(Term term) {
  return Polynomial(stripWraps(term, 32)).constant;
}

/// Whether `enabled` bounds `variable` from above. It does not count if it is
/// looser than `room` by no more than `index` looks ahead.
static bool isMasked(Term variable, Term enabled, Term room, Term index) {
  return llvm::any_of(getConjuncts(enabled), [&](Term test) {
    if (!test->is(Kind::NotNegative) ||
        getSlope(test->operands[0], variable) >= 0)
      return false;
    Term slack = stripWraps(test->operands[0] - room, 32);
    return !slack->isConstant() || slack->constant <= 0 ||
           slack->constant > getDisplacement(index);
  });
}

/// Whether keeping only the elements where `room` is not negative puts a bound
/// on `index` from above, which `enabled` does not.
static Suspicion judgeUpperBound(Term room, Term index, Term enabled) {
  SmallVector<Term> bounded;
  bool isGiven = false, coversCopies = false;
  for (Term variable : getVariables(room)) {
    isGiven |= variable->isLaunchValue || variable->hasData;
    if (variable->isLaunchValue)
      continue;
    Int slope = getSlope(room, variable);
    // A comparison of two positions, such as a causal mask, is no bound.
    if (isPosition(variable) && slope > 0)
      return Suspicion::None;
    if (slope >= 0 || isConfined(room, variable))
      continue;
    if (getSlope(index, variable) > 0 && !isConfined(index, variable))
      bounded.push_back(variable);
    else
      coversCopies |= isPosition(variable);
  }
  if (llvm::any_of(bounded, isPosition))
    llvm::erase_if(bounded, std::not_fn(isPosition));
  if (llvm::all_of(bounded, [&](Term variable) {
        return isMasked(variable, enabled, room, index);
      }))
    return Suspicion::None;
  return isGiven && !coversCopies ? Suspicion::Always : Suspicion::IfGuarded;
}

/// Whether `test` keeps the first elements of a tile, as `i < n` does.
static bool keepsStart(Term test) {
  return test->is(Kind::NotNegative) &&
         llvm::any_of(getVariables(test), [&](Term variable) {
           return isPosition(variable) &&
                  getSlope(test->operands[0], variable) < 0;
         });
}

/// Whether `used` is what keeps the index from being negative, when all else
/// that it is made of is small and not negative.
static bool boundsFromBelow(const Obligation &obligation, Term used,
                            Prover &prover) {
  constexpr int64_t small = 1024;
  Term below = obligation.mask & ~notNegative(obligation.index);
  bool isRelated = false;
  for (Term variable : getVariables(obligation.index)) {
    isRelated |= mentions(used, variable);
    // The author does not expect a length to be negative by testing `i < n`.
    bool isSigned = llvm::any_of(getConjuncts(used), [&](Term test) {
      return mentions(test, variable) && !keepsStart(test);
    });
    int64_t least = isSigned ? -small : variable->isLaunchValue ? 1 : 0;
    if (!isPosition(variable))
      below = below & within(variable, Interval::of(least, small));
  }
  // Only a warning depends on it, and an example here is a small one.
  auto decide = [&](Term condition, Effort effort = Effort::Minimal) {
    return prover.decide(obligation.point, below & condition, effort).answer;
  };
  if (!isRelated || decide(~used) != Answer::Possible)
    return false;
  // A padding id, such as -1, is often the only negative one that is tested.
  for (Term test : getConjuncts(used)) {
    if (!test->is(Kind::Not) || !test->operands[0]->is(Kind::Zero))
      continue;
    Polynomial tested(test->operands[0]->operands[0]);
    if (tested.monomials.size() == 1 &&
        mentions(obligation.index, tested.monomials[0].factor) &&
        decide(~test) == Answer::Possible)
      return true;
  }
  return decide(used, Effort::Brief) == Answer::Never;
}

Suspicion mlir::kernel::suspectSelects(const Obligation &obligation, Term used,
                                       Prover &prover) {
  if (boundsFromBelow(obligation, used, prover))
    return Suspicion::Always;
  Term index = obligation.index;
  Term enabled =
      obligation.mask & prover.facts.getPathCondition(obligation.access);
  Suspicion most = Suspicion::None;
  for (Term test : getConjuncts(used)) {
    SmallVector<Term, 2> rooms;
    if (test->is(Kind::NotNegative)) {
      rooms = {test->operands[0]};
    } else if (test->is(Kind::Not) && test->operands[0]->is(Kind::Zero) &&
               getDisplacement(index) > 0) {
      // "Not the last one" bounds an index that looks ahead.
      Term gap = test->operands[0]->operands[0];
      rooms = {gap - 1, -gap - 1};
    }
    for (Term room : rooms)
      if (Suspicion suspicion = judgeUpperBound(room, index, enabled);
          suspicion > most &&
          !prover.prove(obligation.point, obligation.mask, test, Effort::Brief)
               .holds())
        most = suspicion;
  }
  return most;
}
