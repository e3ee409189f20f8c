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
struct Allocation {
  Lifetime life;
  int64_t bytes, alignment, offset = 0;
  /// Its position in the text, which settles ties.
  size_t number = 0;

  int64_t getEnd() const { return offset + bytes; }
};

struct Packing {
  std::vector<Allocation> allocations;
  int64_t bytes = 0;
};
} // namespace

static Packing packApart(std::vector<Allocation> allocations) {
  int64_t end = 0;
  for (Allocation &allocation : allocations) {
    allocation.offset = int64_t(llvm::alignTo(end, allocation.alignment));
    end = allocation.getEnd();
  }
  return {std::move(allocations), end};
}

/// Places each buffer, in order of `rank`, in the lowest gap that fits it.
template <typename Rank>
static Packing packTogether(std::vector<Allocation> allocations, Rank rank) {
  llvm::sort(allocations, [&](const Allocation &a, const Allocation &b) {
    return std::pair(rank(a), a.number) < std::pair(rank(b), b.number);
  });
  int64_t end = 0;
  SmallVector<const Allocation *> byOffset;
  for (Allocation &allocation : allocations) {
    for (const Allocation *other : byOffset) {
      if (allocation.getEnd() <= other->offset)
        break;
      if (allocation.life.overlaps(other->life))
        allocation.offset = std::max<int64_t>(
            allocation.offset,
            llvm::alignTo(other->getEnd(), allocation.alignment));
    }
    byOffset.insert(llvm::partition_point(byOffset,
                                          [&](const Allocation *other) {
                                            return other->offset <=
                                                   allocation.offset;
                                          }),
                    &allocation);
    end = std::max(end, allocation.getEnd());
  }
  return {std::move(allocations), end};
}

/// The moment at which most bytes are live, and how many.
static std::pair<int64_t, int64_t> findPeak(ArrayRef<Allocation> allocations) {
  std::map<int64_t, int64_t> changes;
  for (const Allocation &allocation : allocations) {
    changes[allocation.life.begin] +=
        allocation.life.first ? allocation.bytes : 0;
    changes[allocation.life.end + 1] -=
        allocation.life.first ? allocation.bytes : 0;
  }
  std::pair<int64_t, int64_t> peak;
  int64_t live = 0;
  for (auto [moment, change] : changes)
    if ((live += change) > peak.second)
      peak = {moment, live};
  return peak;
}

static Packing packTightly(const std::vector<Allocation> &allocations) {
  Packing best = packTogether(allocations, [](const Allocation &allocation) {
    return -allocation.bytes;
  });
  int64_t peak = findPeak(allocations).second;
  auto consider = [&](auto rank) {
    if (best.bytes <= peak)
      return;
    if (Packing other = packTogether(allocations, rank);
        other.bytes < best.bytes)
      best = std::move(other);
  };
  consider([](const Allocation &allocation) {
    return allocation.life.begin - allocation.life.end;
  });
  consider([](const Allocation &allocation) { return allocation.life.begin; });
  return best;
}

int64_t mlir::kernel::getOccupancy(int64_t bytes, FuncOp kernel,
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
  int64_t moment = findPeak(packing.allocations).first;
  llvm::erase_if(packing.allocations, [&](const Allocation &allocation) {
    return allocation.life.first
               ? allocation.life.begin > moment || allocation.life.end < moment
               : allocation.bytes <= target.sharedBytes;
  });
  llvm::sort(packing.allocations, [](const Allocation &a, const Allocation &b) {
    return std::pair(-a.bytes, a.number) < std::pair(-b.bytes, b.number);
  });
  constexpr size_t mostNotes = 12;
  for (Allocation allocation :
       ArrayRef(packing.allocations).take_front(mostNotes))
    error.attachNote(allocation.life.buffer.getLoc())
        << (allocation.life.buffer.getScratch()
                ? "scratch for moving this tile between threads"
                : "'" + getBufferName(allocation.life.buffer) + "'")
        << " is live at the peak, with " << allocation.bytes << " bytes";
  error.attachNote()
      << "use smaller buffers, or finish with one before starting on the next";
  return error;
}

static void remarkOn(Allocation allocation) {
  InFlightDiagnostic remark = emitRemark(allocation.life.buffer.getLoc())
                              << "'" << getBufferName(allocation.life.buffer)
                              << "' has bytes " << allocation.offset << " to "
                              << allocation.getEnd() - 1;
  if (!allocation.life.first)
    return;
  remark.attachNote(allocation.life.first->getLoc()) << "it is live from here";
  remark.attachNote(allocation.life.last->getLoc()) << "to here";
}

static std::vector<Allocation> getAllocations(FuncOp kernel) {
  std::vector<Allocation> allocations;
  for (Lifetime life : computeLifetimes(kernel))
    allocations.push_back({life, getSharedBytes(life.buffer.getType()),
                           getBufferAlignment(life.buffer), 0,
                           allocations.size()});
  return allocations;
}

int64_t mlir::kernel::getLeastSharedBytes(FuncOp kernel) {
  std::vector<Allocation> allocations = getAllocations(kernel);
  return std::min(packApart(allocations).bytes, packTightly(allocations).bytes);
}

static LogicalResult allocateShared(FuncOp kernel, const Architecture &target,
                                    bool forceReuse, bool remarks) {
  std::vector<Allocation> allocations = getAllocations(kernel);
  Packing packing = packApart(allocations);
  int64_t occupancy = getOccupancy(packing.bytes, kernel, target);
  if (forceReuse || occupancy < getOccupancy(0, kernel, target)) {
    Packing tight = packTightly(allocations);
    if (forceReuse || !occupancy ||
        occupancy < getOccupancy(tight.bytes, kernel, target))
      packing = std::move(tight);
  }
  if (packing.bytes > target.sharedBytes)
    return reportCapacity(kernel, std::move(packing), target);
  for (Allocation &allocation : packing.allocations) {
    allocation.life.buffer.setOffset(allocation.offset);
    if (remarks)
      remarkOn(allocation);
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
