//===- PredicateLoads.cpp - Loads that a select merely hides --------------===//

#include "Bounds.h"
#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Buffers.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_PREDICATELOADSPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// Works out when an element of a value can matter, as a `Condition`, of which
/// null means always.
template <typename Condition>
struct UseWalk {
  /// That `select` takes its first arm, or its second.
  function_ref<Condition(arith::SelectOp, bool)> takes;
  function_ref<Condition(Condition, Condition)> both, either;
  DenseMap<Value, Condition> known = DenseMap<Value, Condition>();

  Condition get(Value value) {
    constexpr size_t mostValues = 200;
    auto [entry, isNew] = known.try_emplace(value);
    if (!isNew || known.size() > mostValues)
      return entry->second;
    Condition any = {};
    for (OpOperand &use : value.getUses()) {
      Condition one = getForUse(use);
      if (!one)
        return {};
      any = any ? either(any, one) : one;
    }
    return known[value] = any;
  }

  Condition getForUse(OpOperand &use) {
    Operation *user = use.getOwner();
    if ((!isElementwise(user) && !isa<ReshapeOp>(user)) ||
        user->getNumResults() != 1 ||
        isTile(use.get().getType()) != isTile(user->getResult(0).getType()))
      return {};
    Condition later = get(user->getResult(0));
    auto select = dyn_cast<arith::SelectOp>(user);
    if (!select || use.getOperandNumber() == 0)
      return later;
    Condition here = takes(select, use.getOperandNumber() == 1);
    return here && later ? both(here, later) : here ? here : later;
  }
};
} // namespace

Term mlir::kernel::getUseCondition(LoadOp load, const Point &point,
                                   SymbolicValues &values) {
  auto takes = [&](arith::SelectOp select, bool first) {
    Term condition = values.get(select.getCondition(), point.element);
    return first ? condition : ~condition;
  };
  auto both = [](Term a, Term b) { return a & b; };
  auto either = [](Term a, Term b) { return a | b; };
  Term used = UseWalk<Term>{takes, both, either}.get(load.getResult());
  return used ? used : values.getTerms().truth(true);
}

SmallVector<arith::SelectOp> mlir::kernel::getHidingSelects(LoadOp load) {
  llvm::SetVector<arith::SelectOp> selects;
  auto takes = [&](arith::SelectOp select, bool) {
    selects.insert(select);
    return true;
  };
  auto join = [](bool, bool) { return true; };
  UseWalk<bool>{takes, join, join}.get(load.getResult());
  return {selects.begin(), selects.end()};
}

bool mlir::kernel::isSpeculative(const Obligation &obligation, Prover &prover) {
  auto load = dyn_cast<LoadOp>(*obligation.access);
  if (!load)
    return false;
  Term used = getUseCondition(load, obligation.point, prover.values);
  return !used->isTrue() && prover
                                .prove(obligation.point, obligation.mask & used,
                                       obligation.getGoal(), Effort::Brief)
                                .holds();
}

namespace {
/// Recomputes values before a load that stands ahead of their definitions.
struct Hoister {
  explicit Hoister(LoadOp load) : load(load), builder(load) {}

  /// Null if the value depends on the load, or on memory after it.
  Value hoist(Value value, unsigned depth = 0) {
    if (dominance.properlyDominates(value, load))
      return value;
    if (copies.contains(value) || hopeless.contains(value))
      return copies.lookupOrNull(value);
    Operation *op = value.getDefiningOp();
    constexpr unsigned deepest = 200;
    if (op && !op->getNumRegions() && isPure(op) && depth < deepest &&
        llvm::all_of(
            op->getOperands(),
            [&](Value operand) { return bool(hoist(operand, depth + 1)); })) {
      builder.clone(*op, copies);
      return copies.lookup(value);
    }
    hopeless.insert(value);
    return {};
  }

  LoadOp load;
  TileBuilder builder;
  DominanceInfo dominance;
  IRMapping copies;
  DenseSet<Value> hopeless;
};
} // namespace

void mlir::kernel::predicateLoad(LoadOp load) {
  Hoister hoister(load);
  TileBuilder &builder = hoister.builder;
  auto takes = [&](arith::SelectOp select, bool first) -> Value {
    Value condition = hoister.hoist(select.getCondition());
    if (!condition)
      return {};
    Type mask = getBooleansLike(load.getType());
    condition = builder.spread(condition, mask);
    if (condition.getType() != mask)
      condition = ReshapeOp::create(builder, mask, condition);
    return first ? condition : builder.negate(condition);
  };
  auto both = [&](Value a, Value b) { return builder.both(a, b); };
  auto either = [&](Value a, Value b) {
    return builder.apply<arith::OrIOp>(a, b);
  };
  if (Value used = UseWalk<Value>{takes, both, either}.get(load.getResult()))
    load.getMaskMutable().assign(builder.both(load.getMask(), used));
}

static SmallVector<LoadOp> findSpeculativeLoads(FuncOp kernel) {
  Prover prover(kernel);
  SmallVector<LoadOp> loads;
  kernel.walk([&](LoadOp load) {
    for (unsigned dimension = 0; dimension < getIndices(load).size();
         ++dimension) {
      Obligation obligation(load, dimension, prover);
      if (!prover.prove(obligation.point, obligation.mask, obligation.getGoal())
               .holds() &&
          isSpeculative(obligation, prover))
        return loads.push_back(load);
    }
  });
  return loads;
}

namespace {
struct PredicateLoads : kernel::impl::PredicateLoadsPassBase<PredicateLoads> {
  void runOnOperation() override {
    if (failed(ensureNormalForm(getOperation())))
      return signalPassFailure();
    for (FuncOp kernel : getOperation().getOps<FuncOp>())
      llvm::for_each(findSpeculativeLoads(kernel), predicateLoad);
  }
};
} // namespace
