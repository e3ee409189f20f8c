//===- SymbolicLoops.cpp - The terms of counters and carried values -------===//

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/SymbolicValues.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;
using Role = Symbol::Role;

/// The part of `iteration` that concerns `loop` and the loops around it.
static const LoopIteration *restrictTo(Operation *loop,
                                       const LoopIteration *iteration) {
  while (iteration && !iteration->loop->isAncestor(loop))
    iteration = iteration->outer;
  return iteration;
}

static bool isFinal(Operation *loop, const LoopIteration *iteration) {
  return iteration && iteration->loop == loop &&
         iteration->when == LoopIteration::When::Final;
}

Term SymbolicValues::getLoopBound(scf::ForOp loop, Value bound,
                                  const LoopIteration *iteration) {
  Term term = getInteger(bound, {}, iteration);
  if (loop.getUnsignedCmp())
    term = asUnsigned(term, bound.getType().getIntOrFloatBitWidth());
  return term;
}

Term SymbolicValues::getCounter(scf::ForOp loop, Term iterations,
                                const LoopIteration *iteration) {
  // An assert before the loop has ruled out any other step.
  Term step =
      maximum(getLoopBound(loop, loop.getStep(), iteration), terms.constant(1));
  return getLoopBound(loop, loop.getLowerBound(), iteration) +
         step * iterations;
}

Term SymbolicValues::getContinuation(scf::ForOp loop, Term counter,
                                     const LoopIteration *iteration) {
  return less(counter, getLoopBound(loop, loop.getUpperBound(), iteration));
}

bool SymbolicValues::runsAtLeastOnce(scf::ForOp loop) {
  Term first = getCounter(loop, terms.constant(0), nullptr);
  return getContinuation(loop, first, nullptr)->isTrue();
}

Term SymbolicValues::getIterationCount(Operation *loop,
                                       const LoopIteration *iteration) {
  iteration = restrictTo(loop, iteration);
  Symbol symbol = {
      .role = Role::IterationCount, .op = loop, .iteration = iteration};
  auto counted = dyn_cast<scf::ForOp>(loop);
  // At one iteration a nanosecond, 2^62 iterations take over a century.
  if (!counted)
    return terms.variable(symbol, {Int(0), powerOfTwo(62)}, {});
  Term start = getCounter(counted, terms.constant(0), iteration);
  Term step = getCounter(counted, terms.constant(1), iteration) - start;
  Term last = quotient(
      getLoopBound(counted, counted.getUpperBound(), iteration) - start - 1,
      step);
  if (isFinal(loop, iteration))
    return maximum(last + 1, terms.constant(0));
  return terms.variable(symbol, {Int(0), std::max(last->range.high, Int(0))},
                        {.limit = last});
}

/// A power of two that divides every value of a carried scalar: it follows the
/// ops that keep a divisor, and assumes the best of the cycles that it closes.
Int SymbolicValues::getCarriedDivisor(const Request &request) {
  Operation *loop =
      cast<BlockArgument>(request.value).getOwner()->getParentOp();
  int64_t divisor = int64_t(1) << 30;
  SmallVector<Value> pending = {request.value};
  DenseSet<Value> seen;
  while (!pending.empty() && divisor > 1) {
    Value value = pending.pop_back_val();
    if (!seen.insert(value).second)
      continue;
    Operation *op = value.getDefiningOp();
    auto result = dyn_cast<OpResult>(value);
    APInt factor;
    if (!budgets::divisorValues.allows(seen.size()))
      return Int(1);
    if (isInvariant(value, loop)) {
      divisor = std::min(divisor, getPowerOfTwoFactor(
                                      get(value, getAnyElement(value.getType()),
                                          request.iteration)
                                          ->divisor));
    } else if (std::optional<Carried> carried = findCarried(value)) {
      pending.append({carried->initial, carried->next});
    } else if (auto general = dyn_cast<scf::WhileOp>(
                   op ? op : value.getParentBlock()->getParentOp())) {
      pending.push_back(
          general.getConditionOp()
              .getArgs()[op ? result.getResultNumber()
                            : cast<BlockArgument>(value).getArgNumber()]);
    } else if (auto inner = dyn_cast_or_null<scf::ForOp>(op)) {
      pending.push_back(inner.getRegionIterArgs()[result.getResultNumber()]);
    } else if (auto branch = dyn_cast_or_null<scf::IfOp>(op)) {
      pending.push_back(
          branch.thenYield().getOperand(result.getResultNumber()));
      pending.push_back(
          branch.elseYield().getOperand(result.getResultNumber()));
    } else if (isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MinSIOp,
                               arith::MaxSIOp, arith::SelectOp>(op)) {
      llvm::append_range(pending, op->getOperands().take_back(2));
    } else if (isa_and_nonnull<arith::ExtSIOp>(op)) {
      pending.push_back(op->getOperand(0));
    } else if (isa_and_nonnull<arith::MulIOp>(op) &&
               matchPattern(op->getOperand(1), m_ConstantInt(&factor))) {
      divisor = std::min(divisor, getPowerOfTwoFactor(Int(factor)));
    } else {
      divisor = 1;
    }
  }
  return Int(divisor);
}

Term SymbolicValues::computeCarried(const Request &request) {
  auto argument = cast<BlockArgument>(request.value);
  Operation *loop = argument.getOwner()->getParentOp();
  const LoopIteration *iteration = request.iteration;
  unsigned bits = getElementTypeOrSelf(argument).getIntOrFloatBitWidth();
  std::optional<Carried> carried = findCarried(argument);
  if (auto general = dyn_cast<scf::WhileOp>(loop); general && !carried)
    return get(general.getConditionOp().getArgs()[argument.getArgNumber()],
               request.element, iteration);

  if (!carried) {
    if (bits == 1)
      return getUnknown(request);
    auto counted = cast<scf::ForOp>(loop);
    Term counter =
        getCounter(counted, getIterationCount(loop, iteration), iteration);
    Term end = getLoopBound(counted, counted.getUpperBound(), iteration);
    if (options.plainCounters && !counted.getUnsignedCmp())
      return counter;
    // The cap changes no value that the body sees, but it bounds the range.
    if (counter->range.high >= end->range.high && !counter->isConstant()) {
      Term last = maximum(end - 1, terms.constant(counter->range.low));
      counter =
          minimum(counter, quotient(last, counter->divisor) * counter->divisor);
    }
    return wrap(counter, bits);
  }

  if (std::optional<SmallVector<Value>> turns = getRotation(*carried)) {
    Term turn = remainder(getIterationCount(loop, iteration),
                          Int(int64_t(turns->size())));
    Term term = get(turns->front(), request.element, iteration);
    for (auto [i, value] : llvm::drop_begin(llvm::enumerate(*turns)))
      term = choose(notNegative(turn - int64_t(i)),
                    get(value, request.element, iteration), term);
    return term;
  }
  if (auto increments = getIncrements(*carried); increments && bits > 1) {
    Term total = get(carried->initial, request.element, iteration);
    for (auto [amount, subtracts] : *increments)
      total = total + get(amount, request.element, iteration) *
                          getIterationCount(loop, iteration) *
                          (subtracts ? -1 : 1);
    return wrap(total, bits);
  }
  Term variable = terms.variable(
      {Role::Carried, argument, loop, Symbol::Quantity::Value, iteration},
      Interval::ofSigned(bits),
      {request.element, bits > 8 ? getCarriedDivisor(request) : Int(1)});
  return bits == 1 ? ~notNegative(variable) : variable;
}
