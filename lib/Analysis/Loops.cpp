//===- Loops.cpp - The two kinds of loop, seen as one ---------------------===//

#include "kernel/Analysis/Loops.h"

using namespace mlir;
using namespace mlir::kernel;

/// How far these functions follow a chain of definitions.
constexpr unsigned reach = 24;

static Carried getCarriedAt(Operation *loop, unsigned position) {
  if (auto counted = dyn_cast<scf::ForOp>(loop))
    return {counted.getRegionIterArgs()[position],
            counted.getInitArgs()[position],
            counted.getYieldedValues()[position]};
  auto general = cast<scf::WhileOp>(loop);
  return {general.getBeforeArguments()[position], general.getInits()[position],
          general.getYieldOp().getOperand(position)};
}

SmallVector<Carried> mlir::kernel::getCarried(Operation *loop) {
  SmallVector<Carried> carried;
  size_t count = cast<LoopLikeOpInterface>(loop).getInits().size();
  for (unsigned position = 0; position < count; ++position)
    carried.push_back(getCarriedAt(loop, position));
  return carried;
}

std::optional<Carried> mlir::kernel::findCarried(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return std::nullopt;
  Operation *loop = argument.getOwner()->getParentOp();
  unsigned skipped = isa<scf::ForOp>(loop) ? 1 : 0;
  if (!isLoop(loop) || argument.getParentRegion()->getRegionNumber() != 0 ||
      argument.getArgNumber() < skipped)
    return std::nullopt;
  return getCarriedAt(loop, argument.getArgNumber() - skipped);
}

bool mlir::kernel::isDefinedInside(Value value, Operation *op) {
  return op->isAncestor(value.getParentBlock()->getParentOp());
}

bool mlir::kernel::isInvariant(Value value, Operation *loop) {
  SmallVector<Value> pending = {value};
  for (unsigned steps = 0; !pending.empty(); ++steps) {
    Value next = pending.pop_back_val();
    if (!isDefinedInside(next, loop))
      continue;
    Operation *op = next.getDefiningOp();
    if (!op || op->getNumRegions() || !isMemoryEffectFree(op) ||
        steps > 4 * reach)
      return false;
    llvm::append_range(pending, op->getOperands());
  }
  return true;
}

/// What the test of a `while` passed to its body as `value`, or else `value`.
static Value lookThroughTest(Value value, Operation *loop) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto general = dyn_cast<scf::WhileOp>(loop);
  if (!argument || !general || argument.getOwner() != general.getAfterBody())
    return value;
  return general.getConditionOp().getArgs()[argument.getArgNumber()];
}

std::optional<SmallVector<Value>>
mlir::kernel::getRotation(const Carried &carried) {
  Block *body = carried.argument.getOwner();
  SmallVector<Value> turns;
  std::optional<Carried> link = carried;
  while (link && link->argument.getOwner() == body && turns.size() < reach) {
    turns.push_back(link->initial);
    link = findCarried(lookThroughTest(link->next, body->getParentOp()));
    if (link && link->argument == carried.argument)
      return turns;
  }
  return std::nullopt;
}

std::optional<SmallVector<Increment>>
mlir::kernel::getIncrements(const Carried &carried) {
  Operation *loop = carried.argument.getOwner()->getParentOp();
  SmallVector<Increment> increments;
  Value value = carried.next;
  for (unsigned steps = 0; steps < reach; ++steps) {
    value = lookThroughTest(value, loop);
    if (value == carried.argument)
      return increments;
    Operation *op = value.getDefiningOp();
    if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
      break;
    Value amount = op->getOperand(1);
    value = op->getOperand(0);
    if (isa<arith::AddIOp>(op) && isInvariant(value, loop))
      std::swap(value, amount);
    if (!isInvariant(amount, loop))
      break;
    increments.push_back({amount, isa<arith::SubIOp>(op)});
  }
  return std::nullopt;
}

SmallVector<Value, 2> mlir::kernel::getReceivers(OpOperand &operand) {
  Operation *user = operand.getOwner();
  Operation *owner =
      user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
  unsigned position = operand.getOperandNumber();
  if (auto counted = dyn_cast<scf::ForOp>(owner)) {
    if (user == owner && position < counted.getNumControlOperands())
      return {};
    position -= user == owner ? counted.getNumControlOperands() : 0;
    return {counted.getRegionIterArgs()[position], counted.getResult(position)};
  }
  if (auto general = dyn_cast<scf::WhileOp>(owner)) {
    if (!isa<scf::ConditionOp>(user))
      return {general.getBeforeArguments()[position]};
    if (position == 0)
      return {};
    return {general.getAfterArguments()[position - 1],
            general.getResult(position - 1)};
  }
  if (isa<scf::IfOp>(owner) && user != owner)
    return {owner->getResult(position)};
  return {};
}
