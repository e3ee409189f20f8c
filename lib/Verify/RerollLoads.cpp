//===- RerollLoads.cpp - Undoing a software pipeline ----------------------===//
//
// A loop whose loads run two iterations ahead carries a second state, s:
//
//   load(s0); s1 = step(s0); load(s1); s2 = step(s1)
//   for i (s = s2) { ...; load(s); yield step(s) }
//
// Matching `step` against s2 gives s1, and matching it against that gives s0.
// If each load before the loop is the loop's own load in that state, the loads
// are those of
//
//   for i (s = s0) { ...; load(s); yield step(s) }
//
// and of two more states. One part of s is a counter that runs as i does, and
// one a flag that is false once that counter has passed the end. If the flag
// masks every load, the two more states load nothing.
//
//===----------------------------------------------------------------------===//

#include "Unschedule.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/TileBuilder.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

namespace {
/// Finds values of a loop's carried arguments for which a value of its body
/// equals a value from before it.
class Matcher {
public:
  explicit Matcher(scf::ForOp loop) : loop(loop) {}

  bool match(Value inside, Value before) {
    if (!inside || !before || inside == before)
      return inside == before;
    if (equal.contains({inside, before}))
      return true;
    if (findCarried(inside) && inside.getParentBlock() == loop.getBody())
      return match(state.try_emplace(inside, before).first->second, before);
    Operation *a = inside.getDefiningOp(), *b = before.getDefiningOp();
    // Equivalent ops get their results marked as equal.
    return a && b && isMemoryEffectFree(a) &&
           OperationEquivalence::isEquivalentTo(
               a, b, [&](Value x, Value y) { return success(match(x, y)); },
               [&](Value x, Value y) { equal.insert({x, y}); },
               OperationEquivalence::IgnoreLocations) &&
           cast<OpResult>(inside).getResultNumber() ==
               cast<OpResult>(before).getResultNumber();
  }

  llvm::MapVector<Value, Value> state;

private:
  scf::ForOp loop;
  DenseSet<std::pair<Value, Value>> equal;
};
} // namespace

static Value getNext(Value argument) {
  return findCarried(argument).value_or(Carried()).next;
}

/// The carried arguments of `loop` that `loads` depend on, with their initial
/// values.
static llvm::MapVector<Value, Value> findState(scf::ForOp loop,
                                               ArrayRef<RingOp> loads) {
  llvm::MapVector<Value, Value> state;
  SetVector<Value> parts;
  for (RingOp load : loads)
    parts.insert_range(load->getOperands());
  for (size_t i = 0; i < parts.size(); ++i) {
    Value part = parts[i];
    if (part.getParentBlock() != loop.getBody())
      continue;
    if (std::optional<Carried> carried = findCarried(part)) {
      state[carried->argument] = carried->initial;
      parts.insert(carried->next);
    } else if (Operation *op = part.getDefiningOp()) {
      op->walk([&](Operation *x) { parts.insert_range(x->getOperands()); });
    }
  }
  return state;
}

static bool compares(Value test, arith::CmpIPredicate predicate, Value a,
                     Value b) {
  auto comparison = test.getDefiningOp<arith::CmpIOp>();
  return comparison && comparison.getPredicate() == predicate &&
         comparison.getLhs() == a && comparison.getRhs() == b;
}

/// The counter, if `flag` is true in just those states that are iterations of
/// `loop`, the first being `first`.
static Value findCounter(Value flag, scf::ForOp loop,
                         const llvm::MapVector<Value, Value> &first) {
  using matchers::m_Any;
  using matchers::m_Val;
  Value start = loop.getLowerBound(), end = loop.getUpperBound();
  Value step = loop.getStep(), counter, goesOn;
  if (!matchPattern(getNext(flag),
                    m_Op<arith::AndIOp>(m_Val(flag), m_Any(&goesOn))) ||
      !matchPattern(
          goesOn,
          m_Op<arith::CmpIOp>(m_Op<arith::SubIOp>(m_Val(end), m_Any(&counter)),
                              m_Val(step))))
    return {};
  bool followsLoop =
      goesOn.getDefiningOp<arith::CmpIOp>().getPredicate() == ugt &&
      first.lookup(counter) == start &&
      matchPattern(getNext(counter),
                   m_Op<arith::AddIOp>(m_Val(counter), m_Val(step))) &&
      compares(first.lookup(flag), loop.getUnsignedCmp() ? ult : slt, start,
               end);
  return followsLoop ? counter : Value();
}

static bool isLoad(Operation *op) { return isa<AsyncLoadOp, TmaLoadOp>(op); }

/// The scalar without which `load` copies nothing, or null.
static Value getFlag(RingOp load) {
  if (auto tma = dyn_cast<TmaLoadOp>(*load))
    return tma.getRuns();
  Value mask = cast<AsyncLoadOp>(*load).getMask();
  if (auto both = mask ? mask.getDefiningOp<arith::AndIOp>() : nullptr)
    mask = both.getRhs();
  auto splat = mask ? mask.getDefiningOp<SplatOp>() : nullptr;
  return splat ? splat.getSource() : Value();
}

/// The loads before `loop` that fill the rings of `loads`, the latest first.
/// None if an assert lies between them and the end of the loop, since it would
/// then come before loads that it does not protect.
static SmallVector<RingOp> findPrologue(scf::ForOp loop,
                                        ArrayRef<RingOp> loads) {
  SmallVector<RingOp> prologue;
  bool isPastAssert = contains<AssertOp>(loop);
  for (Operation *op = loop->getPrevNode(); op; op = op->getPrevNode()) {
    isPastAssert |= contains<AssertOp>(op);
    auto early = isLoad(op) ? cast<RingOp>(op) : RingOp();
    if (!early || llvm::none_of(loads, [&](RingOp load) {
          return load.getRing() == early.getRing();
        }))
      continue;
    if (isPastAssert)
      return {};
    prologue.push_back(early);
  }
  return prologue;
}

LogicalResult mlir::kernel::rerollLoads(scf::ForOp loop) {
  if (loop.getOps<AsyncLoadOp>().empty())
    return failure();
  // A ring of one slot is filled where it is read.
  auto loads = llvm::filter_to_vector(loop.getOps<RingOp>(), [](RingOp op) {
    return isLoad(op) && getSlotCount(op.getRing()) > 1;
  });
  if (loads.empty())
    return failure();
  SmallVector<RingOp> prologue = findPrologue(loop, loads);
  Value flag = getFlag(loads[0]);
  if (prologue.empty() || prologue.size() % loads.size() ||
      llvm::any_of(loads, [&](RingOp x) { return getFlag(x) != flag; }))
    return failure();

  llvm::MapVector<Value, Value> state = findState(loop, loads);
  for (ArrayRef<RingOp> rest = prologue; !rest.empty();) {
    Matcher matcher(loop);
    for (auto [argument, value] : state)
      if (!matcher.match(getNext(argument), value))
        return failure();
    for (RingOp load : llvm::reverse(loads)) {
      RingOp early = rest.consume_front();
      if (!llvm::all_of_zip(
              load->getOperands(), early->getOperands(),
              [&](Value a, Value b) { return matcher.match(a, b); }))
        return failure();
    }
    state = std::move(matcher.state);
  }
  Value counter =
      state.contains(flag) ? findCounter(flag, loop, state) : Value();
  if (!counter)
    return failure();

  // Anything else that reads the state must still see it as it was.
  DenseSet<Operation *> forLoads(loads.begin(), loads.end());
  Operation *yield = loop.getBody()->getTerminator();
  auto servesLoads = [&](OpOperand &use) {
    Operation *user = loop.getBody()->findAncestorOpInBlock(*use.getOwner());
    return user == yield ? state.contains(getReceivers(use).front())
                         : forLoads.contains(user);
  };
  for (Operation &op : llvm::reverse(loop.getBody()->without_terminator()))
    if (isMemoryEffectFree(&op) && llvm::all_of(op.getUses(), servesLoads))
      forLoads.insert(&op);
  for (Value argument : llvm::make_first_range(state))
    if (!llvm::all_of(argument.getUses(), servesLoads) ||
        !loop.getTiedLoopResult(cast<BlockArgument>(argument)).use_empty())
      return failure();

  for (auto [argument, value] : state)
    loop.getTiedLoopInit(cast<BlockArgument>(argument))->set(value);
  TileBuilder builder(loop);
  flag.replaceAllUsesWith(builder.constant(flag.getType(), -1));
  counter.replaceAllUsesWith(loop.getInductionVar());
  for (RingOp early : prologue)
    early.erase();
  return success();
}
