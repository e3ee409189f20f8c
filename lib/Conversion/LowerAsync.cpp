//===- LowerAsync.cpp - Rings, tensor maps and asynchronous copies --------===//
//
// Each thread counts a ring's fills and its waits, modulo twice the slots. A
// count below the number of slots names a slot in a phase of parity 0, and the
// others the same slots in a phase of parity 1.
//
//===----------------------------------------------------------------------===//

#include "LowerAsync.h"

#include "RingTeams.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/PTX.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using enum LLVM::ICmpPredicate;

namespace {
/// The counts are variables on the stack, which LLVM turns into registers.
class Ring {
public:
  enum Variable : uint8_t { Fills, Waits, LastSlot };

  Ring(Value ring, Lowering &lowering)
      : lowering(lowering), team(ring), slots(getSlotCount(ring)),
        barriers(lowering.buffers.at(team.getLeader())),
        variables(lowering.get(team.getLeader())) {}

  Value get(Variable variable) {
    return LLVM::LoadOp::create(lowering, lowering.getI32Type(),
                                variables[variable]);
  }
  void set(Variable variable, Value value) {
    LLVM::StoreOp::create(lowering, value, variables[variable]);
  }

  struct Turn {
    Value slot, parity, barrier;
  };
  /// The turn that `count` has come to, which then moves on if it `ends`.
  Turn take(Variable count, bool ends = true) {
    Value now = get(count), isOdd = lowering.compare(uge, now, slots);
    if (ends)
      set(count, lowering.select(lowering.compare(eq, now, 2 * slots - 1),
                                 lowering.i32(0),
                                 lowering.apply<LLVM::AddOp>(now, 1)));
    Value slot =
        lowering.select(isOdd, lowering.apply<LLVM::SubOp>(now, slots), now);
    return {slot, lowering.resize(isOdd, 32, /*isSigned=*/false),
            lowering.advance(barriers.address,
                             lowering.apply<LLVM::MulOp>(slot, 8))};
  }

  Value getSlotAddress(Value buffer, Value slot) {
    int64_t bytes = getSharedBytes(cast<SharedType>(buffer.getType())) / slots;
    return lowering.advance(lowering.buffers.at(buffer).address,
                            lowering.apply<LLVM::MulOp>(slot, bytes));
  }

  void wait() {
    Turn turn = take(Waits);
    ptx::MbarrierWaitOp::create(
        lowering, turn.barrier, turn.parity, barriers.number,
        /*spins=*/!lowering.target.has(Feature::TryWait));
    set(LastSlot, turn.slot);
  }

  void waitForAll() {
    Block *test = lowering.addBlock(), *body = lowering.addBlock();
    Block *after = lowering.addBlock();
    LLVM::BrOp::create(lowering, test);
    lowering.setInsertionPointToEnd(test);
    Value waits = get(Waits);
    LLVM::CondBrOp::create(lowering, lowering.compare(ne, waits, get(Fills)),
                           body, after);
    lowering.setInsertionPointToEnd(body);
    wait();
    LLVM::BrOp::create(lowering, test);
    lowering.setInsertionPointToEnd(after);
  }

  Lowering &lowering;
  RingTeam team;
  int64_t slots;
  LoweredBuffer barriers;
  Registers variables;
};
} // namespace

static Value always(Lowering &lowering) {
  return lowering.constant(lowering.getI1Type(), 1);
}

/// The warp whose elected lane talks to TMA. The others branch past
/// that, and its arithmetic.
static void inFirstWarp(Lowering &lowering, function_ref<void()> body) {
  lowering.when(lowering.negate(lowering.hasBit(-warpSize)), body);
}

static void lower(RingInitOp init, Lowering &lowering) {
  if (RingTeam(init.getRing()).getLeader() != init.getRing())
    return;
  Registers variables(3);
  for (Value &variable : variables) {
    variable = lowering.allocate(4);
    LLVM::StoreOp::create(lowering, lowering.i32(0), variable);
  }
  lowering.registers[init.getRing()] = variables;
  Ring ring(init.getRing(), lowering);
  Value isFirst = lowering.negate(lowering.hasBit(-1U));
  unsigned threads = lowering.kernel.getNumWarps() * warpSize;
  lowering.when(isFirst, [&] {
    for (int64_t slot = 0; slot < ring.slots; ++slot)
      ptx::MbarrierInitOp::create(
          lowering,
          lowering.advance(ring.barriers.address, lowering.i32(8 * slot)),
          always(lowering), init.getPerThread() ? threads : 1,
          ring.barriers.number,
          /*bulk=*/!init.getPerThread() && slot == ring.slots - 1);
  });
}

static Value getBlockNumber(Lowering &lowering) {
  Value number = lowering.i64(0);
  for (GridAxis axis : {GridAxis::Z, GridAxis::Y, GridAxis::X}) {
    Value size = lowering.resize(readGrid(axis, /*size=*/true, lowering), 64);
    number = lowering.apply<LLVM::MulOp>(number, size);
    number = lowering.apply<LLVM::AddOp>(
        number, lowering.resize(readGrid(axis, /*size=*/false, lowering), 64));
  }
  return number;
}

/// A map becomes its address, and whether its buffer is empty. No map can say
/// that, so it then has one element in all, and copies keep away from it.
static void lower(TensorMapOp map, Lowering &lowering) {
  LoweredBuffer buffer = lowering.buffers.at(map.getBuffer());
  Value address = lowering.getScalar(map), hasAny;
  SmallVector<Value> extents, strides;
  int64_t size = getElementBytes(map.getBuffer().getType());
  for (Value extent : buffer.extents)
    hasAny = lowering.both(hasAny, lowering.compare(sgt, extent, 0));
  for (auto [given, stride] :
       llvm::reverse(llvm::zip(buffer.extents, buffer.strides))) {
    Value extent = lowering.select(hasAny, given, lowering.i64(1));
    extents.push_back(lowering.resize(extent, 32));
    strides.push_back(lowering.select(lowering.compare(sgt, extent, 1),
                                      lowering.apply<LLVM::MulOp>(stride, size),
                                      lowering.i64(widestVectorBytes)));
  }
  if (map.getOnDevice()) {
    Value storage = lowering.advance(
        address,
        lowering.apply<LLVM::MulOp>(getBlockNumber(lowering), tensorMapBytes));
    llvm::append_range(extents, llvm::drop_begin(strides));
    inFirstWarp(lowering, [&] {
      ptx::BuildMapOp::create(
          lowering, storage, lowering.select(hasAny, buffer.address, storage),
          always(lowering), extents,
          llvm::to_vector(llvm::reverse(map.getBox())), size, map.getSwizzle());
    });
    address = LLVM::AddrSpaceCastOp::create(lowering, lowering.getPointerType(),
                                            storage);
  }
  lowering.registers[map] = {address, hasAny};
}

/// Calls `copy` with each box's place in `tile` and its coordinates.
static void forEachBox(Value map, ValueRange origin, Value tile,
                       Lowering &lowering,
                       function_ref<void(Value, ValueRange)> copy) {
  constexpr int64_t farOutside = 1 << 30;
  Boxes boxes = getBoxes(getTensorMap(map));
  SmallVector<Value> start = llvm::map_to_vector(
      origin, [&](Value value) { return lowering.getScalar(value); });
  start[0] =
      lowering.select(lowering.get(map)[1], start[0], lowering.i32(farOutside));
  int64_t offset = 0;
  for (ArrayRef<int64_t> corner : boxes.getCorners()) {
    SmallVector<Value> coordinates;
    for (auto [first, step] : llvm::reverse(llvm::zip(start, corner)))
      coordinates.push_back(lowering.apply<LLVM::AddOp>(first, step));
    copy(lowering.advance(tile, lowering.i32(offset)), coordinates);
    offset += boxes.getBoxBytes();
  }
}

static unsigned getGlobalNumber(Value map, Lowering &lowering) {
  return lowering.buffers.at(getTensorMap(map).getBuffer()).number;
}

static void lower(TmaLoadOp fill, Lowering &lowering) {
  Ring ring(fill.getRing(), lowering);
  Ring::Turn turn = ring.take(Ring::Fills);
  Value runs = lowering.getScalar(fill.getRuns()), map = fill.getMap();
  Value bytes = lowering.i32(getBoxes(getTensorMap(map)).getTileBytes());
  inFirstWarp(lowering, [&] {
    ptx::MbarrierExpectOp::create(lowering, turn.barrier,
                                  lowering.select(runs, bytes, lowering.i32(0)),
                                  always(lowering), ring.barriers.number);
    forEachBox(map, fill.getOrigin(),
               ring.getSlotAddress(fill.getSlots(), turn.slot), lowering,
               [&](Value box, ValueRange coordinates) {
                 ptx::BulkLoadOp::create(
                     lowering, box, lowering.getScalar(map), turn.barrier, runs,
                     coordinates, lowering.buffers.at(fill.getSlots()).number,
                     getGlobalNumber(map, lowering));
               });
  });
}

static void lower(TmaStoreOp store, Lowering &lowering) {
  LoweredBuffer source = lowering.buffers.at(store.getSource());
  Value map = store.getMap();
  inFirstWarp(lowering, [&] {
    forEachBox(map, store.getOrigin(), source.address, lowering,
               [&](Value box, ValueRange coordinates) {
                 ptx::BulkStoreOp::create(
                     lowering, box, lowering.getScalar(map), always(lowering),
                     coordinates, getGlobalNumber(map, lowering), source.number,
                     store.getCache(), store.getUnordered());
               });
    ptx::BulkCommitOp::create(lowering);
  });
}

static void lower(SlotOp slot, Lowering &lowering) {
  Ring ring(slot.getRing(), lowering);
  LoweredBuffer buffer = {
      ring.getSlotAddress(slot.getSlots(), ring.get(Ring::LastSlot))};
  buffer.number = lowering.buffers.at(slot.getSlots()).number;
  for (int64_t extent : slot.getType().getShape())
    buffer.extents.push_back(lowering.i64(extent));
  for (int64_t stride : getBufferStrides(slot.getType()))
    buffer.strides.push_back(lowering.i64(stride));
  lowering.buffers[slot] = std::move(buffer);
}

static void lower(RingWaitOp wait, Lowering &lowering) {
  Ring ring(wait.getRing(), lowering);
  if (ring.team.beginsRound(wait))
    wait.getAll() ? ring.waitForAll() : ring.wait();
}

static void lower(StoreWaitOp wait, Lowering &lowering) {
  ptx::BulkWaitOp::create(lowering, wait.getReads());
}

static void lower(ProxyFenceOp, Lowering &lowering) {
  ptx::ProxyFenceOp::create(lowering);
}

void mlir::kernel::lowerAsync(Operation *op, Lowering &lowering) {
  TypeSwitch<Operation *>(op)
      .Case<TensorMapOp, RingInitOp, TmaLoadOp, RingWaitOp, SlotOp, TmaStoreOp,
            StoreWaitOp, ProxyFenceOp>(
          [&](auto known) { lower(known, lowering); });
}

void mlir::kernel::lowerAsyncLoad(AsyncLoadOp copy,
                                  ArrayRef<CopySource> sources,
                                  Lowering &lowering) {
  Ring ring(copy.getRing(), lowering);
  bool isLast = ring.team.endsRound(copy);
  Ring::Turn turn = ring.take(Ring::Fills, isLast);
  Value slot = ring.getSlotAddress(copy.getSlots(), turn.slot);
  LinearLayout layout = lowering.layoutOf(copy.getPointer());
  LinearMap positions{SmallVector<uint32_t>(copy.getPositions())};
  LinearMap threads = layout.getThreads().then(positions);
  int64_t size = getElementBytes(getBuffer(copy).getType());
  Value isOwner = lowering.isOwner(layout);
  for (const CopySource &source : sources) {
    // The bits that no thread sets can be added, which costs no instruction.
    uint32_t own = positions(layout.getRegisters()(source.firstRegister));
    uint32_t mixed = own & threads.getReachedBits();
    Value position =
        lowering.apply<LLVM::XOrOp>(lowering.mapThread(threads), mixed);
    Value start =
        lowering.advance(slot, lowering.apply<LLVM::MulOp>(position, size));
    ptx::CopyAsyncOp::create(
        lowering, lowering.advance(start, lowering.i32((own ^ mixed) * size)),
        source.address, source.isEnabled ? source.isEnabled : always(lowering),
        isOwner ? isOwner : always(lowering),
        copy.getVector().value_or(1) * size,
        lowering.buffers.at(copy.getSlots()).number,
        lowering.buffers.at(getBuffer(copy)).number);
  }
  if (isLast)
    ptx::CopyArriveOp::create(lowering, turn.barrier, ring.barriers.number);
}

void mlir::kernel::drainCopies(ExitAttr exit, Lowering &lowering) {
  for (auto [number, init] :
       llvm::enumerate(lowering.kernel.getOps<RingInitOp>()))
    if (Value ring = init->getOperand(0);
        number < exit.getRings() && lowering.registers.contains(ring))
      Ring(ring, lowering).waitForAll();
  if (exit.getStores())
    ptx::BulkWaitOp::create(lowering, /*reads=*/true);
}
