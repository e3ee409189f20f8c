//===- LoadUses.cpp - Which elements of a load the selects keep -----------===//
//
// One walk follows a value to its uses. A select keeps an arm where its
// condition says so and its own result is kept; a value is kept where any of
// its uses is:
//
//   %x = load ...                 kept where (%c and not %d) or %e
//   %y = select %c, %x, 0
//   %z = select %d, 0, %y
//   %w = select %e, %x, 0
//
// The answer is built as a term for the prover, or as IR for the device.
//
//===----------------------------------------------------------------------===//

#include "LoadUses.h"

#include "kernel/Dialect/CheckMode.h"
#include "kernel/Dialect/Forms.h"

#include "mlir/IR/Dominance.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;

static bool isRearrangement(Operation *op) {
  return isa<ReshapeOp, TransposeOp, BroadcastOp, SplatOp>(op);
}

/// Whether an element of `use` matters only if the elements of its user's
/// result that are made from it do.
static bool passesOn(OpOperand &use, Reach reach) {
  Operation *user = use.getOwner();
  // The selects that follow a load of marks are not the author's.
  if (auto load = use.get().getDefiningOp<LoadOp>();
      load && load->hasAttr(readsMarksAttrName))
    return false;
  if (isa<BroadcastOp, SplatOp>(user))
    return reach == Reach::Broadcasts;
  if (user->getNumResults() != 1 ||
      isTile(use.get().getType()) != isTile(user->getResult(0).getType()))
    return false;
  if (isElementwise(user) || isa<ReshapeOp>(user))
    return true;
  if (auto load = dyn_cast<LoadOp>(user); load && load.getIsVolatile())
    return false;
  return reach != Reach::Arithmetic &&
         isa<TransposeOp, GlobalPtrOp, LocalPtrOp, LoadOp>(user);
}

namespace {
/// Works out when an element of a value can matter, as a `Condition`, of which
/// null means always.
template <typename Condition>
struct UseWalk {
  Reach reach;
  /// That `select` takes its first arm, or its second, at an element.
  function_ref<Condition(arith::SelectOp, bool, Term)> takes;
  function_ref<Condition(Condition, Condition)> both, either;
  /// Takes a condition on a rearrangement's result to one on its operand.
  function_ref<Condition(Operation *, Condition)> pullBack;
  /// Where a rearrangement takes an element; only terms need it.
  function_ref<Term(Operation *, Term)> follow = nullptr;
  DenseMap<std::pair<Value, Term>, Condition> known =
      DenseMap<std::pair<Value, Term>, Condition>();

  Condition get(Value value, Term element = {}) {
    constexpr size_t mostValues = 200;
    auto [entry, isNew] = known.try_emplace({value, element});
    if (!isNew || known.size() > mostValues)
      return entry->second;
    Condition any = {};
    // Building IR adds uses.
    for (OpOperand *use :
         llvm::to_vector(llvm::make_pointer_range(value.getUses()))) {
      Condition one = getForUse(*use, element);
      if (!one)
        return {};
      any = any ? either(any, one) : one;
    }
    return known[{value, element}] = any;
  }

  Condition getForUse(OpOperand &use, Term element) {
    Operation *user = use.getOwner();
    if (!passesOn(use, reach))
      return {};
    if (isRearrangement(user)) {
      Condition later =
          get(user->getResult(0), follow ? follow(user, element) : element);
      return later ? pullBack(user, later) : later;
    }
    Condition later = get(user->getResult(0), element);
    auto select = dyn_cast<arith::SelectOp>(user);
    if (!select || use.getOperandNumber() == 0)
      return later;
    Condition here = takes(select, use.getOperandNumber() == 1, element);
    return here && later ? both(here, later) : here ? here : later;
  }
};
} // namespace

/// An element of the result of the rearrangement `op` that is a copy of
/// `element`. Variables of `group` say which copy.
static Term getCopy(Operation *op, Term element, unsigned group,
                    SymbolicValues &values) {
  if (isa<SplatOp>(op))
    return values.getAnyElement(op->getResult(0).getType(), group);
  if (isa<ReshapeOp>(op))
    return element;
  LinearMap sources = getOperandElements(op);
  SmallVector<uint32_t> places;
  for (uint32_t bit : splitBits(sources.getReachedBits()))
    places.push_back(sources.solve(bit).value_or(0));
  Term copy = values.mapElement(element, LinearMap(places));
  ArrayRef<int64_t> shape = getTileShape(op->getResult(0).getType());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    uint32_t bits = getDimensionBits(shape, axis) & sources.getIgnoredBits();
    if (!bits)
      continue;
    unsigned low = std::countr_zero(bits);
    copy = copy +
           values.getDigit(low, std::popcount(bits), group) * powerOfTwo(low);
  }
  return copy;
}

Term mlir::kernel::getUseCondition(LoadOp load, Term element,
                                   SymbolicValues &values, Reach reach) {
  auto takes = [&](arith::SelectOp select, bool first, Term at) {
    Term condition = values.get(select.getCondition(), at);
    return first ? condition : ~condition;
  };
  auto both = [](Term a, Term b) { return a & b; };
  auto either = [](Term a, Term b) { return a | b; };
  auto pullBack = [](Operation *, Term later) { return later; };
  unsigned groups = 0;
  auto follow = [&](Operation *op, Term at) {
    return getCopy(op, at, ++groups, values);
  };
  Term used = UseWalk<Term>{reach, takes, both, either, pullBack, follow}.get(
      load.getResult(), element);
  return used ? used : values.getTerms().truth(true);
}

SmallVector<arith::SelectOp> mlir::kernel::findHidingSelects(LoadOp load,
                                                             Reach reach) {
  SmallVector<arith::SelectOp> found;
  auto takes = [&](arith::SelectOp select, bool, Term) {
    if (!llvm::is_contained(found, select))
      found.push_back(select);
    return true;
  };
  auto join = [](bool, bool) { return true; };
  auto pullBack = [](Operation *, bool) { return true; };
  if (!UseWalk<bool>{reach, takes, join, join, pullBack}.get(load.getResult()))
    return {};
  return found;
}

namespace {
/// Moves definitions ahead of a load.
struct Hoister {
  explicit Hoister(LoadOp load) : load(load) {}

  bool hoist(Value value, unsigned depth = 0) {
    if (dominance.properlyDominates(value, load))
      return true;
    Operation *op = value.getDefiningOp();
    constexpr unsigned deepest = 200;
    if (!op || depth == deepest || !tried.insert(op).second || !canMove(op) ||
        !llvm::all_of(op->getOperands(),
                      [&](Value operand) { return hoist(operand, depth + 1); }))
      return false;
    op->moveBefore(load);
    return true;
  }

  /// A later load may pass only loads and arithmetic: no write, and no assert
  /// that its proof could rest on.
  bool canMove(Operation *op) {
    auto isPlainLoad = [](Operation *other) {
      return isa<LoadOp>(other) && !cast<LoadOp>(other).getIsVolatile();
    };
    if (!isPlainLoad(op))
      return isPure(op) && !isa<scf::SCFDialect>(op->getDialect());
    return op != load && op->getBlock() == load->getBlock() &&
           std::all_of(load->getIterator(), op->getIterator(),
                       [&](Operation &between) {
                         return isPlainLoad(&between) || isPure(&between);
                       });
  }

  LoadOp load;
  DominanceInfo dominance;
  DenseSet<Operation *> tried;
};
} // namespace

void mlir::kernel::hoistConditions(LoadOp load,
                                   ArrayRef<arith::SelectOp> selects) {
  Hoister hoister(load);
  for (arith::SelectOp select : selects)
    hoister.hoist(select.getCondition());
}

/// The condition of `select` in the shape of its result; null if it is not
/// known yet where `load` runs.
static Value getCondition(arith::SelectOp select, LoadOp load,
                          TileBuilder &builder) {
  if (!DominanceInfo().properlyDominates(select.getCondition(), load))
    return {};
  return builder.spread(select.getCondition(), select.getType());
}

/// `tile`, which has the shape of the result of the rearrangement `op`, in the
/// shape of its operand. Of an element's copies, the least is taken.
static Value undo(Operation *op, Value tile, TileBuilder &builder) {
  Type element = getElementTypeOrSelf(tile);
  Type type = getLike(op->getOperand(0).getType(), element);
  if (auto transpose = dyn_cast<TransposeOp>(op)) {
    SmallVector<int64_t> inverse(transpose.getPermutation().size());
    for (auto [to, from] : llvm::enumerate(transpose.getPermutation()))
      inverse[from] = int64_t(to);
    return TransposeOp::create(builder, type, tile, inverse);
  }
  if (isa<BroadcastOp, SplatOp>(op)) {
    SmallVector<int64_t> shape(getTileShape(tile.getType()));
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (isTile(type) && getTileShape(type)[axis] == shape[axis])
        continue;
      shape.erase(shape.begin() + axis);
      Type reduced =
          shape.empty() ? element : RankedTensorType::get(shape, element);
      tile = ReduceOp::create(
                 builder, reduced, tile,
                 CombineKindAttr::get(op->getContext(), CombineKind::Min), axis)
                 .getResult(0);
    }
  }
  tile = builder.spread(tile, type);
  return tile.getType() == type ? tile : ReshapeOp::create(builder, type, tile);
}

Value mlir::kernel::buildUseMask(LoadOp load) {
  TileBuilder builder(load);
  auto takes = [&](arith::SelectOp select, bool first, Term) {
    Value condition = getCondition(select, load, builder);
    return first || !condition ? condition : builder.negate(condition);
  };
  auto both = [&](Value a, Value b) { return builder.both(a, b); };
  auto either = [&](Value a, Value b) {
    return builder.apply<arith::OrIOp>(a, b);
  };
  auto pullBack = [&](Operation *op, Value later) {
    return undo(op, later, builder);
  };
  return UseWalk<Value>{Reach::Arithmetic, takes, both, either, pullBack}.get(
      load.getResult());
}

Value mlir::kernel::buildDiscarders(LoadOp load,
                                    ArrayRef<arith::SelectOp> selects,
                                    Reach reach) {
  TileBuilder builder(load);
  auto takes = [&](arith::SelectOp select, bool first, Term) -> Value {
    const auto *listed = llvm::find(selects, select);
    Value condition = getCondition(select, load, builder);
    if (listed == selects.end() || !condition)
      return {};
    Type type = getLike(condition.getType(), builder.getI32Type());
    Value kept = builder.constant(type, 0);
    Value number = builder.constant(type, listed - selects.begin() + 1);
    return first ? builder.select(condition, kept, number)
                 : builder.select(condition, number, kept);
  };
  // Since 0 means kept, "and" is the larger number and "or" the smaller.
  auto both = [&](Value a, Value b) {
    return builder.apply<arith::MaxSIOp>(a, b);
  };
  auto either = [&](Value a, Value b) {
    return builder.apply<arith::MinSIOp>(a, b);
  };
  auto pullBack = [&](Operation *op, Value later) {
    return undo(op, later, builder);
  };
  return UseWalk<Value>{reach, takes, both, either, pullBack}.get(
      load.getResult());
}
