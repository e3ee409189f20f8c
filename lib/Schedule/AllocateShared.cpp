//===- AllocateShared.cpp - An offset for each shared buffer --------------===//

#include "Steps.h"
#include "kernel/Analysis/Liveness.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Schedule/Passes.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_ALLOCATESHAREDPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

namespace {
struct Slot {
  Lifetime life;
  int64_t bytes, alignment, offset = 0;
  /// Its position in the text, which settles ties.
  size_t number = 0;

  int64_t getEnd() const { return offset + bytes; }
};

struct Packing {
  std::vector<Slot> slots;
  int64_t bytes = 0;
};
} // namespace

static Packing packApart(std::vector<Slot> slots) {
  int64_t end = 0;
  for (Slot &slot : slots) {
    slot.offset = int64_t(llvm::alignTo(end, slot.alignment));
    end = slot.getEnd();
  }
  return {std::move(slots), end};
}

/// Places each buffer, in order of `rank`, in the lowest gap that fits it.
template <typename Rank>
static Packing packTogether(std::vector<Slot> slots, Rank rank) {
  llvm::sort(slots, [&](const Slot &a, const Slot &b) {
    return std::pair(rank(a), a.number) < std::pair(rank(b), b.number);
  });
  int64_t end = 0;
  SmallVector<const Slot *> byOffset;
  for (Slot &slot : slots) {
    for (const Slot *other : byOffset) {
      if (slot.getEnd() <= other->offset)
        break;
      if (slot.life.overlaps(other->life))
        slot.offset = std::max<int64_t>(
            slot.offset, llvm::alignTo(other->getEnd(), slot.alignment));
    }
    byOffset.insert(llvm::partition_point(byOffset,
                                          [&](const Slot *other) {
                                            return other->offset <= slot.offset;
                                          }),
                    &slot);
    end = std::max(end, slot.getEnd());
  }
  return {std::move(slots), end};
}

/// The moment at which most bytes are live, and how many.
static std::pair<int64_t, int64_t> findPeak(ArrayRef<Slot> slots) {
  std::map<int64_t, int64_t> changes;
  for (const Slot &slot : slots) {
    changes[slot.life.begin] += slot.life.first ? slot.bytes : 0;
    changes[slot.life.end + 1] -= slot.life.first ? slot.bytes : 0;
  }
  std::pair<int64_t, int64_t> peak;
  int64_t live = 0;
  for (auto [moment, change] : changes)
    if ((live += change) > peak.second)
      peak = {moment, live};
  return peak;
}

static Packing packTightly(const std::vector<Slot> &slots) {
  Packing best =
      packTogether(slots, [](const Slot &slot) { return -slot.bytes; });
  int64_t peak = findPeak(slots).second;
  auto consider = [&](auto rank) {
    if (best.bytes <= peak)
      return;
    if (Packing other = packTogether(slots, rank); other.bytes < best.bytes)
      best = std::move(other);
  };
  consider([](const Slot &slot) { return slot.life.begin - slot.life.end; });
  consider([](const Slot &slot) { return slot.life.begin; });
  return best;
}

/// The blocks that fit on one multiprocessor, registers aside.
static int64_t getOccupancy(int64_t bytes, FuncOp kernel,
                            const Architecture &target) {
  constexpr int64_t reservedBytes = 1024, mostBlocks = 32;
  return std::min(
      {mostBlocks,
       target.threadsPerMultiprocessor /
           int64_t(kernel.getNumWarps() * warpSize),
       (target.sharedBytes + reservedBytes) / (bytes + reservedBytes)});
}

static LogicalResult reportCapacity(FuncOp kernel, Packing packing,
                                    const Architecture &target) {
  InFlightDiagnostic error = report(
      kernel.getLoc(), Tag::SharedCapacity,
      llvm::formatv("the kernel needs {0} bytes of shared memory; {1} has {2}",
                    packing.bytes, target.name, target.sharedBytes));
  int64_t moment = findPeak(packing.slots).first;
  llvm::erase_if(packing.slots, [&](const Slot &slot) {
    return slot.life.first ? slot.life.begin > moment || slot.life.end < moment
                           : slot.bytes <= target.sharedBytes;
  });
  llvm::sort(packing.slots, [](const Slot &a, const Slot &b) {
    return std::pair(-a.bytes, a.number) < std::pair(-b.bytes, b.number);
  });
  constexpr size_t mostNotes = 12;
  for (Slot slot : ArrayRef(packing.slots).take_front(mostNotes))
    error.attachNote(slot.life.buffer.getLoc())
        << (slot.life.buffer.getScratch()
                ? "scratch for moving this tile between threads"
                : "'" + getBufferName(slot.life.buffer) + "'")
        << " is live at the peak, with " << slot.bytes << " bytes";
  error.attachNote()
      << "use smaller buffers, or finish with one before starting on the next";
  return error;
}

static void remarkOn(Slot slot) {
  InFlightDiagnostic remark = emitRemark(slot.life.buffer.getLoc())
                              << "'" << getBufferName(slot.life.buffer)
                              << "' has bytes " << slot.offset << " to "
                              << slot.getEnd() - 1;
  if (!slot.life.first)
    return;
  remark.attachNote(slot.life.first->getLoc()) << "it is live from here";
  remark.attachNote(slot.life.last->getLoc()) << "to here";
}

static std::vector<Slot> getSlots(FuncOp kernel) {
  std::vector<Slot> slots;
  for (Lifetime life : computeLifetimes(kernel))
    slots.push_back({life, getSharedBytes(life.buffer.getType()),
                     getBufferAlignment(life.buffer), 0, slots.size()});
  return slots;
}

int64_t mlir::kernel::getLeastSharedBytes(FuncOp kernel) {
  std::vector<Slot> slots = getSlots(kernel);
  return std::min(packApart(slots).bytes, packTightly(slots).bytes);
}

static LogicalResult allocateShared(FuncOp kernel, const Architecture &target,
                                    bool forceReuse, bool remarks) {
  std::vector<Slot> slots = getSlots(kernel);
  Packing packing = packApart(slots);
  int64_t occupancy = getOccupancy(packing.bytes, kernel, target);
  if (forceReuse || occupancy < getOccupancy(0, kernel, target)) {
    Packing tight = packTightly(slots);
    if (forceReuse || !occupancy ||
        occupancy < getOccupancy(tight.bytes, kernel, target))
      packing = std::move(tight);
  }
  if (packing.bytes > target.sharedBytes)
    return reportCapacity(kernel, std::move(packing), target);
  for (Slot &slot : packing.slots) {
    slot.life.buffer.setOffset(slot.offset);
    if (remarks)
      remarkOn(slot);
  }
  return success();
}

namespace {
struct AllocateShared : kernel::impl::AllocateSharedPassBase<AllocateShared> {
  using AllocateSharedPassBase::AllocateSharedPassBase;
  LogicalResult runOnKernel(FuncOp kernel) override {
    FailureOr<Architecture> target = getTarget(architecture);
    if (failed(target))
      return failure();
    return allocateShared(kernel, *target, forceReuse, remarks);
  }
};
} // namespace
