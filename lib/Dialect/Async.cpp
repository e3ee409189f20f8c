//===- Async.cpp - Rings, copies and what they touch ----------------------===//

#include "kernel/Dialect/Async.h"

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Products.h"

using namespace mlir;
using namespace mlir::kernel;

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

LogicalResult TensorMapOp::verify() {
  MemRefType buffer = getBuffer().getType();
  if (!isElement(buffer.getElementType()) || !Boxes::of(*this).isValid() ||
      std::cmp_not_equal(getTile().size(), buffer.getRank()) ||
      getBufferStrides(buffer).back() != 1)
    return emitOpError("the copy engine cannot move such boxes");
  return success();
}

LogicalResult RingInitOp::verify() {
  constexpr int64_t mostSlots = 32;
  SharedType type = getRing().getType();
  if (!getRing().getDefiningOp<LocalAllocOp>() || type.getShape().size() != 1 ||
      !type.getElementType().isInteger(64) || type.getShape()[0] > mostSlots)
    return emitOpError("a ring is a local_alloc of 1 to 32 i64s");
  if (getRingInit(getRing()) != *this)
    return emitOpError("a ring has only one");
  return success();
}

/// A slot must have `bytes`, unless that is 0.
static LogicalResult verifyRing(Operation *op, Value ring, Value slots,
                                int64_t bytes) {
  RingInitOp init = getRingInit(ring);
  if (!init || failed(init.verify()) || !slots.getDefiningOp<LocalAllocOp>())
    return op->emitOpError("takes a ring, and a local_alloc of its slots");
  if (isa<FillOp, AsyncLoadOp>(op) &&
      init.getPerThread() != isa<AsyncLoadOp>(op))
    return op->emitOpError("cannot fill this kind of ring");
  if (bytes && bytes * getSlotCount(ring) !=
                   getSharedBytes(cast<SharedType>(slots.getType())))
    return op->emitOpError() << "needs slots of " << bytes << " bytes";
  return success();
}

static FailureOr<int64_t> verifyMap(Operation *op, Value map,
                                    ValueRange origin) {
  TensorMapOp maker = getTensorMap(map);
  if (!maker || failed(maker.verify()) ||
      maker.getTile().size() != origin.size())
    return op->emitOpError("takes a tensor_map, and an origin of its rank");
  return Boxes::of(maker).getTileBytes();
}

LogicalResult FillOp::verify() {
  FailureOr<int64_t> bytes = verifyMap(*this, getMap(), getOrigin());
  return failed(bytes) ? failure()
                       : verifyRing(*this, getRing(), getSlots(), *bytes);
}

LogicalResult AsyncLoadOp::verify() {
  Type tile = getPointeeLike(getPointer().getType());
  int64_t count = getElementCount(tile), size = getElementBytes(tile);
  LinearMap positions{SmallVector<uint32_t>(getPositions())};
  uint64_t width = getVector().value_or(1);
  if (positions.getInputBits() != llvm::Log2_64(count) ||
      positions.getReachedBits() >= count ||
      !positions.invert(positions.getInputBits()))
    return emitOpError("'positions' must permute the tile's elements");
  if (cast<PointerType>(getElementTypeOrSelf(getPointer())).getSpace() !=
          Space::Global ||
      width > widestVectorBytes ||
      !llvm::is_contained({4U, 8U, 16U}, width * size))
    return emitOpError("moves 4, 8 or 16 bytes of global memory at a time");
  return verifyRing(*this, getRing(), getSlots(), count * size);
}

LogicalResult RingWaitOp::verify() {
  return verifyRing(*this, getRing(), getSlots(), 0);
}

LogicalResult SlotOp::verify() {
  return verifyRing(*this, getRing(), getSlots(), getSharedBytes(getType()));
}

LogicalResult BulkStoreOp::verify() {
  FailureOr<int64_t> bytes = verifyMap(*this, getMap(), getOrigin());
  if (failed(bytes))
    return failure();
  if (!getSource().getDefiningOp<LocalAllocOp>() ||
      *bytes != getSharedBytes(getSource().getType()))
    return emitOpError() << "takes a local_alloc of " << *bytes << " bytes";
  return success();
}

//===----------------------------------------------------------------------===//
// Queries
//===----------------------------------------------------------------------===//

RingInitOp mlir::kernel::getRingInit(Value ring) {
  for (Operation *user : ring.getUsers())
    if (auto init = dyn_cast<RingInitOp>(user))
      return init;
  return {};
}

bool mlir::kernel::isPipelineOp(Operation *op) {
  return isa<TensorMapOp, RingInitOp, FillOp, AsyncLoadOp, RingWaitOp, SlotOp,
             BulkStoreOp, StoreWaitOp>(op);
}

bool mlir::kernel::isRingAccess(AccessOp access) {
  return isa<AsyncLoadOp>(access) ||
         getRoot(getBuffer(access)).getDefiningOp<SlotOp>();
}

bool mlir::kernel::movesWholeVectors(AsyncLoadOp copy,
                                     ArrayRef<uint32_t> bits) {
  for (auto [power, position] : llvm::enumerate(copy.getPositions())) {
    const uint32_t *inside = llvm::find(bits, 1U << power);
    if (inside != bits.end() ? position != 1 << (inside - bits.begin())
                             : position % (1 << bits.size()) != 0)
      return false;
  }
  return true;
}

SmallVector<SharedUse, 2> mlir::kernel::getSharedUses(Operation *op) {
  SmallVector<SharedUse, 2> uses;
  auto add = [&](Value buffer, SharedUse use) {
    buffer = getRoot(buffer);
    if (auto slot = buffer.getDefiningOp<SlotOp>()) {
      use.ring = slot.getRing();
      buffer = slot.getSlots();
    }
    if ((use.buffer = buffer.getDefiningOp<LocalAllocOp>()))
      uses.push_back(use);
  };
  if (auto fill = dyn_cast<FillOp>(op)) {
    add(fill.getSlots(), {{}, false, true, true, fill.getRing()});
    add(fill.getRing(), {{}, true});
  } else if (auto copy = dyn_cast<AsyncLoadOp>(op)) {
    add(copy.getSlots(), {{}, false, true, false, copy.getRing()});
    add(copy.getRing(), {{}, true});
  } else if (auto wait = dyn_cast<RingWaitOp>(op)) {
    // The copies land at any time until now.
    add(wait.getSlots(), {{},
                          true,
                          true,
                          !getRingInit(wait.getRing()).getPerThread(),
                          wait.getRing()});
    add(wait.getRing(), {{}, true});
  } else if (auto init = dyn_cast<RingInitOp>(op)) {
    add(init.getRing(), {{}, false, true});
  } else if (auto store = dyn_cast<BulkStoreOp>(op)) {
    add(store.getSource(), {{}, true, false, true});
  } else if (isa<AsyncDotOp>(op)) {
    for (Value operand : op->getOperands().take_front(2))
      if (auto load = operand.getDefiningOp<LoadOp>();
          load && isInPlace(operand))
        add(getBuffer(load), {{}, true, false, true});
  } else if (auto access = dyn_cast<AccessOp>(op)) {
    if (auto load = dyn_cast<LoadOp>(op); !load || !isInPlace(load.getResult()))
      add(getBuffer(access), {{}, !isa<StoreOp>(op), writes(access)});
  }
  return uses;
}

/// Whether `op` lets other blocks, or other kernels, see this block's writes or
/// hand it theirs.
static bool synchronizes(Operation *op, bool writes) {
  if (auto atomic = dyn_cast<AtomicOp>(op))
    return atomic.getOrdering() != Ordering::Relaxed &&
           (writes || atomic.getOrdering() != Ordering::Release);
  auto barrier = dyn_cast<BarrierOp>(op);
  return writes && (isa<GridBarrierOp>(op) ||
                    (barrier && barrier.getCluster() && !barrier.getPlaced()));
}

/// Whether something other than a descriptor store touches `buffer`.
static bool hasOtherAccess(Value buffer) {
  return llvm::any_of(buffer.getUsers(), [](Operation *user) {
    if (isa<ViewOp, TensorMapOp>(user))
      return hasOtherAccess(user->getResult(0));
    return !isa<DescriptorStoreOp, BulkStoreOp, DimOp, StrideOp>(user);
  });
}

std::string mlir::kernel::findCopyObstacle(Value root, bool writes) {
  auto kernel = root.getParentRegion()->getParentOfType<FuncOp>();
  std::string name = "'" + getBufferName(root) + "'";
  if (kernel.getMayAlias())
    return "the kernel's arguments may overlap";
  if (writes && hasOtherAccess(root))
    return "the kernel also touches " + name + " in another way";
  if (!writes && isWritten(root))
    return "the kernel also writes " + name;
  auto find = [&](Operation *op) {
    return synchronizes(op, writes) ? WalkResult::interrupt()
                                    : WalkResult::advance();
  };
  if (kernel.walk(find).wasInterrupted())
    return "the kernel orders its accesses with those of other blocks";
  return "";
}
