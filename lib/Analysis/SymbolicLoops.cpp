//===- SymbolicLoops.cpp - The terms of counters and carried values -------===//

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/SymbolicValues.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;
using Role = Symbol::Role;

/// The part of `instance` that concerns `loop` and the loops around it.
static const Instance *restrictTo(Operation *loop, const Instance *instance) {
  while (instance && !instance->loop->isAncestor(loop))
    instance = instance->outer;
  return instance;
}

static bool isFinal(Operation *loop, const Instance *instance) {
  return instance && instance->loop == loop &&
         instance->trip == Instance::Trip::Final;
}

Term SymbolicValues::getLoopBound(scf::ForOp loop, Value bound,
                                  const Instance *instance) {
  Term term = getInteger(bound, {}, instance);
  if (loop.getUnsignedCmp())
    term = asUnsigned(term, bound.getType().getIntOrFloatBitWidth());
  return term;
}

Term SymbolicValues::getCounter(scf::ForOp loop, Term trips,
                                const Instance *instance) {
  // An assert before the loop has ruled out any other step.
  Term step =
      maximum(getLoopBound(loop, loop.getStep(), instance), terms.constant(1));
  return getLoopBound(loop, loop.getLowerBound(), instance) + step * trips;
}

Term SymbolicValues::getContinuation(scf::ForOp loop, Term counter,
                                     const Instance *instance) {
  return less(counter, getLoopBound(loop, loop.getUpperBound(), instance));
}

bool SymbolicValues::runsAtLeastOnce(scf::ForOp loop) {
  Term first = getCounter(loop, terms.constant(0), nullptr);
  return getContinuation(loop, first, nullptr)->isTrue();
}

Term SymbolicValues::getTrips(Operation *loop, const Instance *instance) {
  instance = restrictTo(loop, instance);
  Symbol symbol = {.role = Role::Trips, .op = loop, .instance = instance};
  auto counted = dyn_cast<scf::ForOp>(loop);
  // At a trip a nanosecond, 2^62 trips take over a century.
  if (!counted)
    return terms.variable(symbol, {Int(0), powerOfTwo(62)}, {});
  Term start = getCounter(counted, terms.constant(0), instance);
  Term step = getCounter(counted, terms.constant(1), instance) - start;
  Term last = quotient(
      getLoopBound(counted, counted.getUpperBound(), instance) - start - 1,
      step);
  if (isFinal(loop, instance))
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
                                          request.instance)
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
  const Instance *instance = request.instance;
  unsigned bits = getElementTypeOrSelf(argument).getIntOrFloatBitWidth();
  std::optional<Carried> carried = findCarried(argument);
  if (auto general = dyn_cast<scf::WhileOp>(loop); general && !carried)
    return get(general.getConditionOp().getArgs()[argument.getArgNumber()],
               request.element, instance);

  if (!carried) {
    if (bits == 1)
      return getUnknown(request);
    auto counted = cast<scf::ForOp>(loop);
    Term counter = getCounter(counted, getTrips(loop, instance), instance);
    Term end = getLoopBound(counted, counted.getUpperBound(), instance);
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
    Term turn =
        remainder(getTrips(loop, instance), Int(int64_t(turns->size())));
    Term term = get(turns->front(), request.element, instance);
    for (auto [i, value] : llvm::drop_begin(llvm::enumerate(*turns)))
      term = choose(notNegative(turn - int64_t(i)),
                    get(value, request.element, instance), term);
    return term;
  }
  if (auto increments = getIncrements(*carried); increments && bits > 1) {
    Term total = get(carried->initial, request.element, instance);
    for (auto [amount, subtracts] : *increments)
      total = total + get(amount, request.element, instance) *
                          getTrips(loop, instance) * (subtracts ? -1 : 1);
    return wrap(total, bits);
  }
  Term variable = terms.variable(
      {Role::Carried, argument, loop, Symbol::Quantity::Value, instance},
      Interval::ofSigned(bits),
      {request.element, bits > 8 ? getCarriedDivisor(request) : Int(1)});
  return bits == 1 ? ~notNegative(variable) : variable;
}
