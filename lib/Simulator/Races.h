//===- Races.h - Finding races inside a block -----------------------------===//
//
// Two accesses by different threads are ordered if a block barrier lies between
// them, or a warp barrier when both threads are of one warp. Every barrier
// takes a new tick of the block's clock, and an access is marked with the last
// tick that its warp took. So whether two accesses are ordered does not depend
// on which ran first, and neither does what is reported.
//
// A byte need not remember all who read it, only two. If those are of different
// warps, any writer is unordered with one of them. If all are of one warp, only
// the latest tick matters, and any writer at that tick differs from one of two
// threads. The same holds for writes that may interleave with each other.
//
// Nothing is ever cleared: a mark from before the last block barrier is as good
// as none.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_SIMULATOR_RACES_H
#define KERNEL_SIMULATOR_RACES_H

#include "Hooks.h"

#include "llvm/ADT/DenseMap.h"

namespace kernelopt::sim {

/// One access, as shadow memory remembers it.
struct Mark {
  uint32_t tick = 0;
  uint32_t thread : 32 - Sites::accessBits = 0;
  uint32_t site : Sites::accessBits = 0;

  uint32_t getWarp() const { return thread / warpSize; }
};

/// Stands for a set of accesses that cannot race with each other. `epoch` is
/// the tick of the last block barrier.
class AccessSet {
public:
  bool isEmpty(uint32_t epoch) const { return first.tick < epoch; }
  /// The latest, if all are of one warp.
  Mark getFirst() const { return first; }

  /// One of the set that `now` is not ordered after, or null.
  const Mark *findUnordered(Mark now, uint32_t epoch) const {
    if (isEmpty(epoch))
      return nullptr;
    if (isUnordered(first, now))
      return &first;
    return second.tick && isUnordered(second, now) ? &second : nullptr;
  }

  void add(Mark now, uint32_t epoch) {
    if (isEmpty(epoch))
      return reset(now);
    if (second.tick && second.getWarp() != first.getWarp())
      return;
    if (isUnordered(first, now))
      second = now;
    else if (now.tick > first.tick)
      reset(now);
    else if (now.tick == first.tick)
      first = now;
  }

  void reset(Mark only) {
    first = only;
    second = {};
  }

private:
  static bool isUnordered(Mark before, Mark now) {
    return before.thread != now.thread &&
           (before.getWarp() != now.getWarp() || before.tick == now.tick);
  }

  Mark first, second;
};

/// The shadow of a granule: bytes that every access touches all or none of.
/// `read` and `write` give the access that the new one races with, or null.
class Cell {
public:
  const Mark *read(Mark now, uint32_t epoch) {
    if (const Mark *other = writers.findUnordered(now, epoch))
      return other;
    readers.add(now, epoch);
    return nullptr;
  }

  /// Writes of one `group` may interleave.
  const Mark *write(Mark now, uint32_t group, uint32_t epoch) {
    bool joins = group == writersGroup;
    if (const Mark *other = joins ? nullptr : writers.findUnordered(now, epoch))
      return other;
    if (const Mark *other = readers.findUnordered(now, epoch))
      return other;
    if (joins || writers.isEmpty(epoch)) {
      writers.add(now, epoch);
    } else {
      // The old writers can still race with the rest of the new group. A later
      // read that races with them also races with `now`.
      readers.add(writers.getFirst(), epoch);
      writers.reset(now);
    }
    writersGroup = group;
    return nullptr;
  }

private:
  AccessSet readers, writers;
  uint32_t writersGroup = 0;
};

/// Cells for the global memory that a block has touched since its last barrier.
class SparseShadow {
public:
  /// A multiple of the cells of any one access, which is aligned.
  static constexpr uint64_t pageCells = 32;
  static constexpr uint64_t mostBytes = uint64_t{4} << 30;

  /// Null if that would take more than `mostBytes`.
  Cell *find(uint64_t granule) {
    if (granule / pageCells != lastNumber && !turnTo(granule / pageCells))
      return nullptr;
    return lastPage + granule % pageCells;
  }

  /// Frees the pages for other addresses. Their marks must all be stale.
  void recycle();

private:
  using Page = std::array<Cell, pageCells>;
  static constexpr uint64_t noPage = ~uint64_t{0};

  bool turnTo(uint64_t number);

  /// The first `used.size()` are in use.
  std::vector<std::unique_ptr<Page>> pages;
  llvm::DenseMap<uint64_t, Cell *> used;
  uint64_t lastNumber = noPage;
  Cell *lastPage = nullptr;
};

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_RACES_H
