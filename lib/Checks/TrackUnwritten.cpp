//===- TrackUnwritten.cpp - Following unwritten memory to its uses --------===//
//
// Loading what nothing has written is harmless if a mask or a select then drops
// it. So each value that may depend on such a load has a taint: an i32 for each
// element, which is 0 if the element is sound, and otherwise the load's number.
//
//   %x = load %p                     %tx = (load marks of %p) != 0 ? 1 : 0
//   %y = select %c, %x, 0            %ty = select %c, %tx, 0
//   %s = reduce add %y               %ts = reduce max %ty
//   store %q, %s mask %m             guard that %ts is 0 wherever %m holds
//
// A null taint is 0 everywhere, so code that no such load reaches is unchanged.
//
//===----------------------------------------------------------------------===//

#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/CheckMode.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/TileBuilder.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_TRACKUNWRITTENPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

static bool isAmong(Value root, ArrayRef<unsigned> arguments) {
  auto argument = dyn_cast<BlockArgument>(root);
  return argument && llvm::is_contained(arguments, argument.getArgNumber());
}

/// The values to which a loop, a branch or their terminator hands `use`.
/// Nothing if `use` is not handed on.
static SmallVector<Value, 2> getHeirs(OpOperand &use) {
  Operation *user = use.getOwner(), *parent = user->getParentOp();
  unsigned number = use.getOperandNumber();
  if (auto loop = dyn_cast<scf::ForOp>(user);
      loop && number >= loop.getNumControlOperands())
    return {loop.getTiedLoopRegionIterArg(&use), loop.getTiedLoopResult(&use)};
  if (auto loop = dyn_cast<scf::WhileOp>(user))
    return {loop.getBeforeArguments()[number]};
  if (isa<scf::ConditionOp>(user) && number > 0)
    return {cast<scf::WhileOp>(parent).getAfterArguments()[number - 1],
            parent->getResult(number - 1)};
  if (!isa<scf::YieldOp>(user))
    return {};
  if (auto loop = dyn_cast<scf::WhileOp>(parent))
    return {loop.getBeforeArguments()[number]};
  if (auto loop = dyn_cast<scf::ForOp>(parent))
    return {loop.getRegionIterArg(number), loop.getResult(number)};
  return {parent->getResult(number)};
}

/// Whether only plain loads and stores touch a shared buffer, so that another
/// of its shape can hold its taint.
static bool canBeMirrored(Value buffer) {
  return buffer.getDefiningOp<LocalAllocOp>() &&
         llvm::all_of(buffer.getUsers(), [](Operation *user) {
           return isa<LocalPtrOp>(user) &&
                  llvm::all_of(user->getUsers(),
                               llvm::IsaPred<LoadOp, StoreOp>);
         });
}

/// The xor of each pair along an axis, if `op` swaps those pairs as `flip`
/// does: by x ^ broadcast(reduce xor x).
static ReduceOp matchSwap(Operation *op) {
  if (!isa<arith::XOrIOp>(op))
    return {};
  Value pairs = op->getOperand(0), both = op->getOperand(1);
  if (!isa_and_present<BroadcastOp, SplatOp>(both.getDefiningOp()))
    return {};
  both = both.getDefiningOp()->getOperand(0);
  Type narrow = both.getType();
  if (isa_and_present<ReshapeOp, SplatOp>(both.getDefiningOp()))
    both = both.getDefiningOp()->getOperand(0);
  auto sum = both.getDefiningOp<ReduceOp>();
  if (!sum || sum.getKind() != CombineKind::Xor || sum->getOperand(0) != pairs)
    return {};
  SmallVector<int64_t> kept(getTileShape(pairs.getType()));
  bool isPair = std::exchange(kept[sum.getAxis()], 1) == 2;
  return isPair && (!isTile(narrow) || getTileShape(narrow) == ArrayRef(kept))
             ? sum
             : ReduceOp();
}

namespace {
class Tracker {
public:
  Tracker(FuncOp kernel, ArrayRef<unsigned> unwritten)
      : kernel(kernel), unwritten(unwritten),
        builder(kernel.getLoc(), OpBuilder(kernel.getContext())) {}

  bool mayBeUnwritten(Value root) const {
    auto workspace = root.getDefiningOp<WorkspaceOp>();
    return workspace ? !workspace.getZeroed() : isAmong(root, unwritten);
  }
  void run();

private:
  void findReach();
  void visit(Block &block);
  void visit(Operation *op);
  void visitControl(Operation *op);
  void visitLoad(LoadOp load);
  void visitWrite(AccessOp access);
  Value followDot(DotOp dot);
  Value followArithmetic(Operation *op);

  Type getTaintType(Type like) { return getLike(like, builder.getI32Type()); }
  Value get(Value value) const { return taints.lookup(value); }
  Value orZero(Value taint, Type like) {
    return taint ? builder.spread(taint, like)
                 : builder.constant(getTaintType(like), 0);
  }
  Value join(Value a, Value b) {
    return a && b && a != b ? builder.apply<arith::MaxSIOp>(a, b) : a ? a : b;
  }
  Value joinOperands(Operation *op);
  /// `taint` where `condition`, if there is one, holds.
  Value keep(Value taint, Value condition) {
    return taint && condition
               ? builder.select(condition, taint, orZero({}, taint.getType()))
               : taint;
  }
  Value reduce(Value taint, uint64_t axis, CombineKind kind = CombineKind::Max);
  Value swapPairs(Value taint, uint64_t axis);
  Value getMirror(AccessOp access);
  void reportUse(Value taint, const Twine &what);

  FuncOp kernel;
  ArrayRef<unsigned> unwritten;
  TileBuilder builder;
  /// The values that may have a taint, and the shared buffers that may hold
  /// one.
  DenseSet<Value> reached;
  DenseMap<Value, Value> taints, mirrors;
  SmallVector<Attribute> loads;
};
} // namespace

void Tracker::findReach() {
  SetVector<Value> found;
  kernel.walk([&](LoadOp load) {
    if (mayBeUnwritten(getRoot(getBuffer(load))))
      found.insert(load);
  });
  for (size_t i = 0; i < found.size(); ++i) {
    for (OpOperand &use : Value(found[i]).getUses()) {
      Operation *user = use.getOwner();
      found.insert_range(getHeirs(use));
      auto store = dyn_cast<StoreOp>(user);
      if (store && use.get() == store.getValue() &&
          canBeMirrored(getBuffer(store)))
        found.insert(getBuffer(store));
      else if (!isa<scf::SCFDialect>(user->getDialect()) &&
               !isa<ViewOp, AtomicOp>(user))
        found.insert_range(user->getResults());
    }
  }
  reached.insert_range(found);
}

Value Tracker::joinOperands(Operation *op) {
  Value taint;
  for (Value operand : op->getOperands())
    taint = join(taint, get(operand));
  return taint;
}

Value Tracker::reduce(Value taint, uint64_t axis, CombineKind kind) {
  SmallVector<int64_t> shape(getTileShape(taint.getType()));
  shape.erase(shape.begin() + axis);
  Type type = builder.getI32Type();
  return ReduceOp::create(
             builder, shape.empty() ? type : RankedTensorType::get(shape, type),
             taint, CombineKindAttr::get(type.getContext(), kind), axis)
      .getResult(0);
}

Value Tracker::swapPairs(Value taint, uint64_t axis) {
  Value both = reduce(taint, axis, CombineKind::Xor);
  if (isTile(both.getType())) {
    SmallVector<int64_t> shape(getTileShape(taint.getType()));
    shape[axis] = 1;
    both = builder.createOrFold<ReshapeOp>(
        RankedTensorType::get(shape, builder.getI32Type()), both);
    both = builder.createOrFold<BroadcastOp>(taint.getType(), both);
  }
  return builder.apply<arith::XOrIOp>(taint,
                                      builder.spread(both, taint.getType()));
}

/// Pointers to the taint of what `access` touches; null if none is kept.
Value Tracker::getMirror(AccessOp access) {
  Value mirror = mirrors.lookup(getBuffer(access));
  return mirror ? builder.pointer(mirror, getIndices(access),
                                  access.getPointer().getType())
                : Value();
}

void Tracker::reportUse(Value taint, const Twine &what) {
  if (!taint)
    return;
  auto guard = GuardOp::create(builder, builder.compare(eq, taint, 0), taint,
                               builder.constant(builder.getI64Type(), 0),
                               what.str(), Value());
  guard->setDiscardableAttr(reportsUseAttrName, builder.getUnitAttr());
}

void Tracker::visitLoad(LoadOp load) {
  Value buffer = getBuffer(load), mask = load.getMask();
  Value taint = keep(get(load.getPointer()), mask);
  // An index that leaves the buffer is a use, and the cause of what follows.
  Value isInside;
  for (auto [dimension, index] : llvm::enumerate(getIndices(load)))
    if (get(index))
      isInside = builder.both(
          isInside, builder.compare(ult, builder.resize(index, 64),
                                    builder.extent(buffer, dimension)));
  if (isInside)
    reportUse(keep(taint, builder.negate(isInside)),
              "an index of '" + getBufferName(buffer) + "'");

  builder.setInsertionPointAfter(load);
  if (Value mirror = getMirror(load)) {
    taint =
        join(taint, builder.resize(LoadOp::create(builder, mirror, mask), 32));
  } else if (mayBeUnwritten(getRoot(buffer))) {
    auto twin = cast<LoadOp>(builder.clone(*load));
    twin.getOtherMutable().clear();
    twin->setDiscardableAttr(readsMarksAttrName, builder.getUnitAttr());
    Value marks = twin;
    if (auto real = dyn_cast<FloatType>(getElementTypeOrSelf(marks)))
      marks = arith::BitcastOp::create(
          builder,
          getLike(marks.getType(), builder.getIntegerType(real.getWidth())),
          marks);
    // A mirror keeps the number in a byte, and the largest stands for any.
    if (loads.size() + 1 < INT8_MAX)
      loads.push_back(NameLoc::get(builder.getStringAttr(getBufferName(buffer)),
                                   load.getLoc()));
    else
      loads.resize(INT8_MAX, builder.getUnitAttr());
    Value number =
        builder.constant(getTaintType(marks.getType()), std::ssize(loads));
    taint = join(taint, keep(number, builder.compare(ne, marks, 0)));
  }
  if (mask && get(load.getOther()))
    taint = join(taint, keep(get(load.getOther()), builder.negate(mask)));
  taints[load] = join(taint, get(mask));
}

void Tracker::visitWrite(AccessOp access) {
  Value mask = access.getMask(), mirror = getMirror(access), taint;
  for (OpOperand &operand : access->getOpOperands())
    if (!mirror || operand.get() == access.getPointer())
      taint = join(taint, get(operand.get()));
  reportUse(join(keep(taint, mask), get(mask)),
            "this " + getAccessNoun(access) + " to '" +
                getBufferName(getBuffer(access)) + "'");
  if (!mirror)
    return;
  builder.setInsertionPointAfter(access);
  Value value = cast<StoreOp>(*access).getValue();
  StoreOp::create(builder, mirror,
                  builder.resize(orZero(get(value), value.getType()), 8), mask);
}

/// An element of a product depends on one row and on one column.
Value Tracker::followDot(DotOp dot) {
  auto spread = [&](Value factor, unsigned kept, bool isTransposed) -> Value {
    if (!get(factor))
      return {};
    SmallVector<int64_t, 2> shape = {1, 1};
    shape[kept] = dot.getType().getDimSize(kept);
    Value line = builder.createOrFold<ReshapeOp>(
        RankedTensorType::get(shape, builder.getI32Type()),
        reduce(get(factor), isTransposed ? kept : 1 - kept));
    return builder.createOrFold<BroadcastOp>(getTaintType(dot.getType()), line);
  };
  Value rows = spread(dot.getA(), 0, dot.getTransposeA());
  Value columns = spread(dot.getB(), 1, dot.getTransposeB());
  return join(join(rows, columns), get(dot.getC()));
}

Value Tracker::followArithmetic(Operation *op) {
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    Value first = get(select.getTrueValue()),
          second = get(select.getFalseValue()), chosen;
    if (first || second)
      chosen =
          builder.select(select.getCondition(), orZero(first, select.getType()),
                         orZero(second, select.getType()));
    return join(chosen, get(select.getCondition()));
  }
  if (!isa<arith::AndIOp, arith::OrIOp, arith::MulIOp>(op))
    return joinOperands(op);
  // A sound operand can settle the result alone, as a mask does.
  Value taint = joinOperands(op);
  for (Value operand : op->getOperands()) {
    Value leavesOpen =
        builder.compare(ne, operand, isa<arith::OrIOp>(op) ? -1 : 0);
    if (get(operand))
      leavesOpen = builder.apply<arith::OrIOp>(
          leavesOpen, builder.compare(ne, get(operand), 0));
    taint = keep(taint, leavesOpen);
  }
  return taint;
}

/// Has a loop or a branch hand on the taint of each value that may have one.
void Tracker::visitControl(Operation *op) {
  auto handOn = [&](Operation *from) {
    builder.setInsertionPoint(from);
    SmallVector<Value> more;
    for (OpOperand &use : from->getOpOperands()) {
      SmallVector<Value, 2> heirs = getHeirs(use);
      if (heirs.empty())
        reportUse(get(use.get()), isa<scf::IfOp>(op) ? "this branch's condition"
                                                     : "the end of this loop");
      else if (reached.contains(heirs[0]))
        more.push_back(orZero(get(use.get()), use.get().getType()));
    }
    from->insertOperands(from->getNumOperands(), more);
  };
  handOn(op);
  for (Region &region : op->getRegions()) {
    if (region.empty())
      continue;
    for (BlockArgument argument : llvm::to_vector(region.getArguments()))
      if (reached.contains(argument))
        taints[argument] = region.addArgument(getTaintType(argument.getType()),
                                              argument.getLoc());
    visit(region.front());
    builder.setLoc(op->getLoc());
    handOn(region.front().getTerminator());
  }

  SmallVector<Type> types(op->getResultTypes());
  SmallVector<unsigned> tainted;
  for (OpResult result : op->getResults()) {
    if (reached.erase(result)) {
      types.push_back(getTaintType(result.getType()));
      tainted.push_back(result.getResultNumber());
    }
  }
  if (tainted.empty())
    return;
  OperationState state(op->getLoc(), op->getName(), op->getOperands(), types,
                       op->getAttrs());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  builder.setInsertionPoint(op);
  Operation *longer = builder.OpBuilder::create(state);
  unsigned count = op->getNumResults();
  op->replaceAllUsesWith(longer->getResults().take_front(count));
  op->erase();
  for (unsigned number : tainted)
    taints[longer->getResult(number)] = longer->getResult(count++);
}

void Tracker::visit(Operation *op) {
  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  if (isa<scf::SCFDialect>(op->getDialect()))
    return visitControl(op);
  if (auto load = dyn_cast<LoadOp>(op))
    return visitLoad(load);
  if (auto access = dyn_cast<AccessOp>(op))
    return visitWrite(access);
  if (auto buffer = dyn_cast<LocalAllocOp>(op);
      buffer && reached.contains(buffer)) {
    auto mirror = cast<LocalAllocOp>(builder.clone(*op));
    mirror.setLabel("marks of " + getBufferName(buffer));
    mirror.getResult().setType(SharedType::get(op->getContext(),
                                               getBufferShape(buffer.getType()),
                                               builder.getI8Type(), {}));
    mirrors[buffer] = mirror;
  }
  if (isa<PrintOp>(op) ||
      llvm::none_of(op->getOperands(), [&](Value x) { return get(x); }))
    return;

  Value taint;
  if (auto dot = dyn_cast<DotOp>(op)) {
    taint = followDot(dot);
  } else if (ReduceOp pairs = matchSwap(op)) {
    taint = swapPairs(get(op->getOperand(0)), pairs.getAxis());
  } else if (auto reduction = dyn_cast<ReduceOp>(op)) {
    taint = reduce(joinOperands(op), reduction.getAxis());
  } else if (auto scan = dyn_cast<ScanOp>(op)) {
    taint = joinOperands(op);
    taint =
        ScanOp::create(builder, taint.getType(), taint,
                       CombineKindAttr::get(op->getContext(), CombineKind::Max),
                       scan.getAxis(), scan.getExclusive(), scan.getReverse())
            .getResult(0);
    taint = builder.apply<arith::MaxSIOp>(taint, 0);
  } else if (isa<ReshapeOp, BroadcastOp, TransposeOp>(op)) {
    Operation *twin = builder.clone(*op);
    twin->setOperand(0, get(op->getOperand(0)));
    taint = twin->getResult(0);
    taint.setType(getTaintType(taint.getType()));
  } else if (isElementwise(op) ||
             isa<SplatOp, IntrinsicOp, GlobalPtrOp, LocalPtrOp>(op)) {
    taint = followArithmetic(op);
  } else {
    return reportUse(joinOperands(op), isa<AssertOp>(op)
                                           ? "what is checked here"
                                           : "this view or box");
  }
  for (Value result : op->getResults())
    taints[result] = builder.spread(taint, result.getType());
}

void Tracker::visit(Block &block) {
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(block.without_terminator())))
    visit(op);
}

void Tracker::run() {
  findReach();
  if (reached.empty())
    return;
  visit(kernel.front());
  kernel->setDiscardableAttr(checkedLoadsAttrName, builder.getArrayAttr(loads));
}

namespace {
struct TrackUnwritten : kernel::impl::TrackUnwrittenPassBase<TrackUnwritten> {
  using TrackUnwrittenPassBase::TrackUnwrittenPassBase;
  LogicalResult runOnKernel(FuncOp kernel) override {
    Tracker tracker(kernel, unwritten);
    kernel->walk([&](Operation *op) {
      // The input may not claim any of these.
      for (StringRef name :
           {readsMarksAttrName, reportsUseAttrName, checkedLoadsAttrName})
        op->removeDiscardableAttr(name);
      if (!isa<DescriptorLoadOp, DescriptorStoreOp>(op))
        return;
      Value root = getRoot(op->getOperand(0));
      if (isWritten(root) || tracker.mayBeUnwritten(root) ||
          isAmong(root, strided))
        expandDescriptorAccess(op);
    });
    tracker.run();
    return success();
  }
};
} // namespace
