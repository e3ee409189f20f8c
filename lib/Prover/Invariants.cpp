//===- Invariants.cpp - Inferring what stays true in loops ----------------===//

#include "Invariants.h"

#include "Methods.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Dialect/Buffers.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;
using Role = Symbol::Role;

static Operation *getLoop(const Carried &carried) {
  return carried.argument.getOwner()->getParentOp();
}

static Operation *getLatch(Operation *loop) {
  return loop->getRegions().back().front().getTerminator();
}

/// The carried integers that `variable` is, or that it determines. A counted
/// loop's iterations are bounded already, and need no invariant.
static SmallVector<Carried> getSubjects(Term variable) {
  const Symbol &symbol = variable->symbol;
  SmallVector<Carried> subjects;
  if (symbol.role == Role::Carried)
    llvm::append_range(subjects, ArrayRef(*findCarried(symbol.value)));
  else if (symbol.role == Role::IterationCount && isa<scf::WhileOp>(symbol.op))
    subjects =
        llvm::filter_to_vector(getCarried(symbol.op), [](const Carried &x) {
          return getIncrements(x).has_value();
        });
  llvm::erase_if(subjects, [](const Carried &x) {
    return !isIndices(x.argument.getType());
  });
  return subjects;
}

SmallVector<Carried> Invariants::findRelevant(Term question, Effort effort) {
  SymbolicValues &values = prover.values;
  SmallVector<Carried> relevant;
  SmallVector<Term> pending = {question};
  while (!pending.empty()) {
    for (Term variable : getVariables(pending.pop_back_val())) {
      for (const Carried &subject : getSubjects(variable)) {
        if (effort == Effort::Full && givenUp.erase(subject.argument))
          bySubject.erase(subject.argument);
        if (bySubject.contains(subject.argument) ||
            !budgets::invariantSubjects.allows(relevant.size() + 1))
          continue;
        bySubject.try_emplace(subject.argument);
        relevant.push_back(subject);
        Term element = values.getAnyElement(subject.argument.getType());
        pending.append(
            {values.get(subject.initial, element),
             values.get(subject.next, element),
             prover.facts.getPathCondition(getLatch(getLoop(subject)))});
      }
    }
  }
  return relevant;
}

/// Whether `op` compares data that goes nowhere else, as a search does. Its key
/// then bounds no carried value, and can be slow to rule out as a bound.
static bool onlyInspectsData(Operation *op) {
  return isa<arith::CmpIOp>(op) &&
         llvm::any_of(op->getOperands(), [](Value operand) {
           return operand.getDefiningOp<LoadOp>() && operand.hasOneUse();
         });
}

SmallVector<Invariants::Invariant> Invariants::guess(const Carried &subject) {
  SymbolicValues &values = prover.values;
  Operation *loop = getLoop(subject);
  Type type = subject.argument.getType();
  Term element = values.getAnyElement(type);

  // Bounds come from the other carried values, what the loop compares with, and
  // the extents of what it or later code indexes.
  const Cap &ofAKind = budgets::invariantBounds;
  llvm::MapVector<Term, Value> outside;
  TermSet fixed;
  fixed.insert(prover.terms.constant(0));
  auto consider = [&](Value value) {
    if (!isIndices(value.getType()) ||
        (isTile(value.getType()) &&
         getTileShape(value.getType()) != getTileShape(type)))
      return;
    Term term = values.get(value, element);
    if (term->isConstant() && ofAKind.allows(fixed.size() + 1))
      fixed.insert(term);
    else if (!term->isConstant() && ofAKind.allows(outside.size() + 1))
      outside.insert({term, value});
  };
  consider(subject.initial);
  for (const Carried &other : getCarried(loop)) {
    if (other.argument == subject.argument ||
        !bySubject.contains(other.argument))
      continue;
    consider(other.argument);
    consider(other.initial);
  }
  loop->walk([&](Operation *op) {
    if (isa<arith::CmpIOp, arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp,
            arith::RemSIOp, arith::RemUIOp, arith::AndIOp, arith::SelectOp>(
            op) &&
        !onlyInspectsData(op))
      for (Value operand : op->getOperands())
        if (isInvariant(operand, loop))
          consider(operand);
  });
  size_t room = fixed.size() + ofAKind.limit / 2;
  values.getKernel().walk([&](AccessOp access) {
    for (auto [dimension, index] : llvm::enumerate(getIndices(access)))
      if (Term extent = values.getExtent(getBuffer(access), dimension);
          extent->isLaunchValue && prover.facts.precedes(loop, access))
        fixed.insert(extent);
    return fixed.size() < room ? WalkResult::advance()
                               : WalkResult::interrupt();
  });

  SmallVector<Invariant> guesses;
  for (int64_t sign : {1, -1}) {
    for (int64_t gap : {0, 1, -1}) {
      for (Value value : llvm::make_second_range(outside))
        guesses.push_back({subject, sign, gap, value});
      for (Term bound : fixed)
        if (gap >= 0)
          guesses.push_back({subject, sign, gap, Value(), bound});
    }
  }
  // A value whose steps are bounded stays within so many steps of its start.
  unsigned bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  Term step = stripWraps(values.get(subject.next, element) -
                             values.get(subject.argument, element),
                         bits);
  for (int64_t sign : {1, -1}) {
    Term most = step->isLaunchValue
                    ? step
                    : prover.terms.constant(sign > 0 ? step->range.high
                                                     : step->range.low);
    if (step->isLaunchValue || abs(most->constant) < powerOfTwo(bits / 2))
      guesses.push_back({subject, sign, 0, subject.initial, Term(), most});
  }
  return guesses;
}

/// Whether what follows the loop can learn that `flag` is set: it reads the
/// flag, or nothing else ends the loop.
static bool isKnownLater(BlockArgument flag) {
  Operation *loop = flag.getOwner()->getParentOp();
  if (auto counted = dyn_cast<scf::ForOp>(loop))
    return !counted.getTiedLoopResult(flag).use_empty();
  scf::ConditionOp test = cast<scf::WhileOp>(loop).getConditionOp();
  for (auto [value, result] : llvm::zip(test.getArgs(), loop->getResults()))
    if (value == flag && !result.use_empty())
      return true;
  return matchPattern(test.getCondition(),
                      m_Op<arith::XOrIOp>(matchers::m_Val(flag), m_Constant()));
}

/// The booleans that may say that `subject` has lost its placeholder: those
/// that start as false, if it starts as a constant and is no counter.
static SmallVector<Value> findFlags(const Carried &subject) {
  constexpr size_t mostFlags = 3;
  if (!matchPattern(subject.initial, m_Constant()) || getIncrements(subject))
    return {};
  SmallVector<Value> flags;
  for (const Carried &other : getCarried(getLoop(subject)))
    if (other.argument.getType().isInteger(1) &&
        matchPattern(other.initial, m_Zero()) && isKnownLater(other.argument) &&
        flags.size() < mostFlags)
      flags.push_back(other.argument);
  return flags;
}

SmallVector<Invariants::Invariant>
Invariants::sift(ArrayRef<Invariant> guesses,
                 function_ref<bool(const Invariant &)> holds) {
  SmallVector<Invariant> kept;
  for (Invariant invariant : guesses) {
    if (holds(invariant)) {
      kept.push_back(invariant);
    } else if (!invariant.flag) {
      for (Value flag : findFlags(invariant.subject)) {
        invariant.flag = flag;
        kept.push_back(invariant);
      }
    }
  }
  return kept;
}

Term Invariants::state(const Invariant &invariant, Moment moment, Term element,
                       const LoopIteration *iteration) {
  Operation *loop = getLoop(invariant.subject);
  auto get = [&](Value value) {
    std::optional<Carried> carried = findCarried(value);
    if (carried && getLoop(*carried) == loop && moment != Moment::Iteration)
      value = moment == Moment::Entry ? carried->initial : carried->next;
    return prover.values.get(value, element, iteration);
  };
  Term bound = invariant.fixed ? invariant.fixed : prover.terms.constant(0);
  if (invariant.value)
    bound = bound + get(invariant.value);
  if (invariant.perIteration && moment != Moment::Entry)
    bound = bound + invariant.perIteration *
                        (prover.values.getIterationCount(loop, iteration) +
                         (moment == Moment::NextIteration ? 1 : 0));
  Term holds =
      notNegative((bound - get(invariant.subject.argument)) * invariant.sign -
                  invariant.gap);
  return invariant.flag ? implies(get(invariant.flag), holds) : holds;
}

/// A goal that implies `goal`: that it holds however the searches of `loop`
/// turn, so that the arithmetic of their keys stays out of its proof.
static Term forgetKeys(Term goal, Operation *loop, SymbolicValues &values) {
  loop->walk([&](arith::CmpIOp comparison) {
    if (isTile(comparison.getType()) || !onlyInspectsData(comparison))
      return;
    Term test = values.get(comparison), opposite = ~test;
    if (test->isTrue() || test->isFalse())
      return;
    Term turn = notNegative(values.getTerms().variable(
        {.value = comparison, .detail = Symbol::Quantity::EitherOutcome},
        Interval::ofSigned(1), {}));
    goal = rewrite(goal, [&](Term part) {
      return part == test ? turn : part == opposite ? ~turn : part;
    });
  });
  return goal;
}

bool Invariants::check(const Invariant &invariant, Moment moment) {
  Operation *loop = getLoop(invariant.subject);
  Type type = invariant.subject.argument.getType();
  Point point = {moment == Moment::Entry ? loop : getLatch(loop),
                 prover.values.getAnyElement(type), getElementCount(type)};
  Term goal = forgetKeys(state(invariant, moment, point.element, nullptr), loop,
                         prover.values);
  Proof proof = prover.proveWithInvariants(point, prover.terms.truth(true),
                                           goal, Effort::Brief);
  if (proof.holds())
    for (Term launchCheck : proof.launchChecks)
      if (!llvm::is_contained(checksOfRuns.back(), launchCheck))
        checksOfRuns.back().push_back(launchCheck);
  return proof.holds();
}

bool Invariants::infer(Term question, Effort effort) {
  SmallVector<Carried> subjects = findRelevant(question, effort);
  // Once the work is spent, every guess counts as failing.
  Statistics spent;
  bool isSpent = false;
  auto holds = [&](const Invariant &invariant, Moment moment) {
    isSpent =
        isSpent || (effort != Effort::Full &&
                    !budgets::briefInvariantWork.allows(spent.get(solverWork)));
    return !isSpent && check(invariant, moment);
  };
  if (!subjects.empty())
    checksOfRuns.emplace_back();
  // An outer loop's guesses must stand before an inner loop's entry is checked.
  llvm::sort(subjects, [&](const Carried &a, const Carried &b) {
    if (getLoop(a) == getLoop(b))
      return a.argument.getArgNumber() < b.argument.getArgNumber();
    return prover.facts.precedes(getLoop(a), getLoop(b));
  });
  for (const Carried &subject : subjects) {
    SmallVector<Invariant> guesses = guess(subject);
    for (Invariant &invariant : guesses)
      invariant.run = checksOfRuns.size() - 1;
    guesses = sift(guesses, [&](const Invariant &invariant) {
      return holds(invariant, Moment::Entry);
    });
    bySubject[subject.argument] = std::move(guesses);
  }

  for (bool dropped = !subjects.empty(); dropped;) {
    dropped = false;
    checksOfRuns.back().clear();
    for (const Carried &subject : subjects) {
      SmallVector<Invariant> kept = bySubject[subject.argument];
      kept = sift(kept, [&](const Invariant &invariant) {
        bool stands = holds(invariant, Moment::NextIteration) &&
                      holds(invariant, Moment::Entry);
        dropped |= !stands;
        return stands;
      });
      bySubject[subject.argument] = std::move(kept);
    }
  }
  if (isSpent)
    for (const Carried &subject : subjects)
      givenUp.insert(subject.argument);
  return llvm::any_of(getVariables(question),
                      [](Term x) { return !getSubjects(x).empty(); });
}

Term Invariants::addTo(Term question, const Point &point,
                       SmallVectorImpl<Term> &checks) {
  SmallVector<Term> facts = {question};
  TermSet parts;
  size_t factsSeen = 0;
  for (size_t i = 0; budgets::invariantFacts.allows(facts.size() + 1); ++i) {
    for (; factsSeen < facts.size(); ++factsSeen)
      collectParts(facts[factsSeen], parts);
    if (i == parts.size())
      break;
    Term variable = parts[i];
    if (!variable->is(TermNode::Kind::Variable))
      continue;
    const LoopIteration *iteration = variable->symbol.iteration;
    for (const Carried &subject : getSubjects(variable)) {
      Operation *loop = getLoop(subject);
      int64_t elements = getElementCount(subject.argument.getType());
      Term element = !variable->operands.empty() ? variable->operands[0]
                     : point.element && point.elements == elements
                         ? point.element
                         : prover.terms.constant(0);
      // A loop that has ended may be in a branch that was not taken.
      Term ran = iteration && iteration->loop == loop
                     ? prover.facts.getPathCondition(loop, iteration->outer)
                     : prover.terms.truth(true);
      for (const Invariant &invariant : bySubject.lookup(subject.argument)) {
        facts.push_back(implies(
            ran, state(invariant, Moment::Iteration, element, iteration)));
        for (Term launchCheck : checksOfRuns[invariant.run])
          if (!llvm::is_contained(checks, launchCheck))
            checks.push_back(launchCheck);
      }
    }
  }
  return dropWeakerTests(prover.terms.all(facts));
}
