//===- GridBarriers.cpp - Grid barriers as atomics on one counter ---------===//
//
// Each block adds 2 to the counter, but for the first, which adds the rest of
// 2^31. The sign therefore flips when the last block arrives, and the counter
// is ready for the next barrier:
//
//   old = atomic add counter, share  (acq_rel)
//   now = old + share
//   while now has the sign of old, and no block has left:
//     now = atomic or counter, 0  (acquire)
//   assert that the sign has flipped
//
// A block sets the lowest bit as it ends, so that none waits for it in vain.
// These are ordinary ops, which later passes order and check like any others.
//
//===----------------------------------------------------------------------===//

#include "Normalization.h"

#include "kernel/Dialect/GridCounter.h"
#include "kernel/Dialect/RaceVerdicts.h"
#include "kernel/Dialect/TileBuilder.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

static Value update(TileBuilder &builder, Value counter, AtomicKind kind,
                    Value operand, Ordering ordering) {
  Type i32 = builder.getI32Type();
  Value pointer = builder.pointer(counter, builder.constant(i32, 0), i32);
  return AtomicOp::create(builder, i32, kind, pointer, operand, Value(),
                          Value(), ordering, Scope::Device, /*guarded=*/false,
                          IntegerAttr());
}

/// What this block adds to the counter at each barrier.
static Value computeShare(TileBuilder &builder) {
  Type i32 = builder.getI32Type();
  Value each = builder.constant(i32, 2), all = each, isFirst;
  for (GridAxis axis : {GridAxis::X, GridAxis::Y, GridAxis::Z}) {
    all = builder.apply<arith::MulIOp>(
        all, NumProgramsOp::create(builder, i32, axis));
    auto id = ProgramIdOp::create(builder, i32, axis);
    id->setDiscardableAttr(arrivalAttrName, builder.getUnitAttr());
    isFirst = builder.both(isFirst, builder.compare(eq, id, 0));
  }
  Value rest =
      builder.apply<arith::SubIOp>(builder.constant(i32, INT32_MIN + 2), all);
  return builder.select(isFirst, rest, each);
}

static void expand(GridBarrierOp barrier, Value counter) {
  TileBuilder builder(barrier);
  Type i32 = builder.getI32Type();
  Value share = computeShare(builder);
  Value old = update(builder, counter, AtomicKind::Add, share,
                     Ordering::AcquireRelease);
  old.getDefiningOp()->setDiscardableAttr(arrivalAttrName,
                                          builder.getUnitAttr());
  auto hasFlipped = [&](Value now) {
    return builder.compare(slt, builder.apply<arith::XOrIOp>(now, old), 0);
  };

  Value arrived = builder.apply<arith::AddIOp>(old, share);
  auto loop =
      scf::WhileOp::create(builder, TypeRange(i32), ValueRange(arrived));
  Value now = builder.createBlock(&loop.getBefore(), {}, i32, builder.getLoc())
                  ->getArgument(0);
  Value noneLeft =
      builder.compare(eq, builder.apply<arith::AndIOp>(now, blockHasLeft), 0);
  scf::ConditionOp::create(
      builder, builder.both(builder.negate(hasFlipped(now)), noneLeft), now);
  builder.createBlock(&loop.getAfter(), {}, i32, builder.getLoc());
  scf::YieldOp::create(builder,
                       update(builder, counter, AtomicKind::Or,
                              builder.constant(i32, 0), Ordering::Acquire));

  builder.setInsertionPoint(barrier);
  AssertOp::create(builder, hasFlipped(loop.getResult(0)),
                   "every block reaches this grid barrier", Value(),
                   FaultKind::Assert);
  barrier.erase();
}

/// Normal form is read as source, so the input may have a counter already. No
/// race is looked for in one, so only the device's atomics may touch it.
static void unmarkForgedCounters(FuncOp kernel) {
  auto isAtomic = [](Operation *user) {
    auto atomic = dyn_cast<AtomicOp>(user);
    return atomic && atomic.getScope() == Scope::Device;
  };
  for (WorkspaceOp workspace : kernel.getOps<WorkspaceOp>())
    if (!llvm::all_of(workspace->getUsers(), [&](Operation *user) {
          return isa<GlobalPtrOp>(user) &&
                 llvm::all_of(user->getUsers(), isAtomic);
        }))
      workspace->removeDiscardableAttr(gridCounterAttrName);
}

void mlir::kernel::expandGridBarriers(FuncOp kernel) {
  unmarkForgedCounters(kernel);
  SmallVector<GridBarrierOp> barriers;
  kernel.walk([&](GridBarrierOp barrier) { barriers.push_back(barrier); });
  if (barriers.empty())
    return;

  TileBuilder builder(barriers[0].getLoc(),
                      OpBuilder::atBlockBegin(&kernel.front()));
  Type i32 = builder.getI32Type();
  auto counter =
      WorkspaceOp::create(builder, MemRefType::get({1}, i32), ValueRange(),
                          builder.getStringAttr("arrivals"), /*zeroed=*/true);
  counter->setDiscardableAttr(gridCounterAttrName, builder.getUnitAttr());
  for (GridBarrierOp barrier : barriers)
    expand(barrier, counter);

  // Where an assert ends the block instead, its lowering sets the bit.
  builder.setInsertionPoint(kernel.front().getTerminator());
  update(builder, counter, AtomicKind::Or, builder.constant(i32, blockHasLeft),
         Ordering::Relaxed);
}
