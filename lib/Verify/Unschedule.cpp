//===- Unschedule.cpp - The sequential meaning of scheduled IR ------------===//

#include "Unschedule.h"

#include "kernel/Analysis/Exchanges.h"
#include "kernel/Analysis/TripCounts.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Dialect/TileBuilder.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;

static void dropLayouts(Operation *op) {
  auto drop = [](Value value) {
    if (auto tile = dyn_cast<RankedTensorType>(value.getType()))
      value.setType(tile.dropEncoding());
  };
  llvm::for_each(op->getResults(), drop);
  for (Region &region : op->getRegions())
    llvm::for_each(region.getArguments(), drop);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    if (auto dense = dyn_cast<DenseElementsAttr>(constant.getValue()))
      constant.setValueAttr(
          dense.reshape(cast<ShapedType>(constant.getType())));
}

/// Each layout has its own copy of a table, and to the prover two tables have
/// nothing to do with each other.
static void mergeTables(FuncOp kernel) {
  DenseMap<Attribute, Value> tables;
  kernel.walk([&](arith::ConstantOp constant) {
    auto entries = dyn_cast<DenseIntElementsAttr>(constant.getValue());
    if (!entries || entries.isSplat())
      return;
    auto [first, isNew] = tables.try_emplace(entries, constant);
    if (isNew)
      return constant->moveBefore(&kernel.front(), kernel.front().begin());
    constant.replaceAllUsesWith(first->second);
    constant.erase();
  });
}

/// The value that `op` only moves between threads, or waits for; or null.
static Value getMovedValue(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case<ConvertLayoutOp, DotWaitOp>(
          [](auto moves) { return moves->getOperand(0); })
      .Case([](LoadOp load) { return getExchangedValue(load); })
      .Case([](ExpandedScanOp scan) {
        TileBuilder builder(scan);
        return ScanOp::create(builder, scan.getType(), scan.getInput(),
                              scan.getKindAttr(), scan.getAxis(),
                              scan.getExclusive(), scan.getReverse())
            .getResult(0);
      })
      .Default(Value());
}

/// The store of an exchange, once its loads have been replaced.
static void eraseUnreadStore(Value scratch) {
  SmallVector<Operation *, 1> accesses;
  for (Operation *pointers : scratch.getUsers())
    llvm::append_range(accesses, pointers->getUsers());
  if (accesses.size() == 1)
    accesses[0]->erase();
}

/// Whether the block's verdict, which is all that a scheduled assert tests, is
/// the conjunction of its condition.
static bool testsItsCondition(AssertOp assertion) {
  Value part = assertion.getAll();
  while (part && part != assertion.getCondition()) {
    Operation *op = part.getDefiningOp();
    if (!isa_and_nonnull<ReshapeOp>(op) &&
        !(isa_and_nonnull<ReduceOp>(op) &&
          getCombineKind(op) == CombineKind::And))
      return false;
    part = op->getOperand(0);
  }
  return true;
}

/// Puts before `op` the ordinary accesses that touch what it does.
static void addOrdinaryAccesses(Operation *op, bool isEarly,
                                DenseSet<Operation *> &early) {
  TileBuilder builder(op);
  for (const Touch &touch : getTouches(op)) {
    auto buffer = dyn_cast<SharedType>(touch.operand.getType());
    if (!buffer || touch.agent == Agent::Thread || touch.writes)
      continue;
    auto tile = RankedTensorType::get(buffer.getShape(), builder.getI32Type());
    if (isTile(tile) && tile.getRank() == 1)
      LoadOp::create(builder,
                     builder.pointer(touch.operand, builder.iota(tile), tile));
  }
  auto getTile = [](TensorMapOp map) {
    return RankedTensorType::get(map.getTile(),
                                 map.getBuffer().getType().getElementType());
  };
  if (auto copy = dyn_cast<AsyncLoadOp>(op)) {
    auto load = LoadOp::create(builder, copy.getPointer(), copy.getMask());
    if (isEarly)
      early.insert(load);
  } else if (auto fill = dyn_cast<TmaLoadOp>(op)) {
    TensorMapOp map = getTensorMap(fill.getMap());
    // A load past the last iteration may have any origin. Nothing is known of a
    // flag that a loop carries, so one would only hide a witness.
    if (fill.getRuns().getDefiningOp())
      builder.setInsertionPointToStart(
          scf::IfOp::create(builder, fill.getRuns()).thenBlock());
    DescriptorLoadOp::create(builder, getTile(map), map.getBuffer(),
                             fill.getOrigin());
  } else if (auto store = dyn_cast<TmaStoreOp>(op)) {
    TensorMapOp map = getTensorMap(store.getMap());
    DescriptorStoreOp::create(builder, map.getBuffer(), store.getOrigin(),
                              builder.zero(getTile(map)));
  }
}

static void unrollPrologue(scf::ForOp loop) {
  int64_t trips = countPrologueTrips(loop);
  if (!trips || !loop.getInductionVar().use_empty())
    return;
  OpBuilder builder(loop);
  SmallVector<Value> state(loop.getInitArgs());
  for (; trips > 0; --trips) {
    IRMapping mapping;
    mapping.map(loop.getRegionIterArgs(), state);
    for (Operation &op : loop.getBody()->without_terminator())
      builder.clone(op, mapping);
    for (auto [value, next] : llvm::zip(state, loop.getYieldedValues()))
      value = mapping.lookupOrDefault(next);
  }
  loop->replaceAllUsesWith(state);
  loop.erase();
}

/// A tile of which nothing is known.
static Value makeUnknown(RankedTensorType type, TileBuilder &builder,
                         DenseSet<Value> &slots) {
  Value buffer = LocalAllocOp::create(
      builder,
      SharedType::get(builder.getContext(), {type.getNumElements()},
                      type.getElementType(), {}),
      StringAttr(), IntegerAttr(), /*scratch=*/true);
  slots.insert(buffer);
  return LoadOp::create(builder,
                        builder.pointer(buffer, builder.iota(type), type));
}

Unscheduled::Unscheduled(FuncOp scheduled) : kernel(scheduled.clone()) {
  setStage(*kernel, Stage::Normal);
  kernel->walk(dropLayouts);
  mergeTables(*kernel);
  SetVector<Value> exchanges;
  kernel->walk([&](Operation *op) {
    Value moved = getMovedValue(op);
    if (!moved)
      return;
    if (auto load = dyn_cast<LoadOp>(op))
      exchanges.insert(getBuffer(load));
    op->getResult(0).replaceAllUsesWith(moved);
    op->erase();
  });
  llvm::for_each(exchanges, eraseUnreadStore);
  kernel->walk([](AssertOp assertion) {
    if (!testsItsCondition(assertion))
      assertion.erase();
  });
  // A guard only reports. It is the mask that keeps its access in bounds.
  kernel->walk([](GuardOp guard) { guard.erase(); });
  kernel->walk(unrollPrologue);
  DenseSet<Operation *> rerolled;
  kernel->walk([&](scf::ForOp loop) { rerollLoads(loop, rerolled); });

  kernel->walk([&](Operation *op) {
    if (isPipelineOp(op) || isa<AsyncDotOp>(op))
      addOrdinaryAccesses(op, !rerolled.contains(op), earlyLoads);
  });
  // Users go before what they use.
  kernel->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    TileBuilder builder(op);
    if (auto slot = dyn_cast<SlotOp>(op)) {
      Value buffer = LocalAllocOp::create(
          builder, slot.getType(), builder.getStringAttr(getBufferName(slot)),
          IntegerAttr(), /*scratch=*/true);
      slots.insert(buffer);
      slot.replaceAllUsesWith(buffer);
    } else if (auto matmul = dyn_cast<AsyncDotOp>(op)) {
      matmul.replaceAllUsesWith(makeUnknown(matmul.getType(), builder, slots));
    }
    if (isPipelineOp(op) || isa<AsyncDotOp>(op))
      op->erase();
  });
}
