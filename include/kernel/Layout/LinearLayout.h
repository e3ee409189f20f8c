//===- LinearLayout.h - Which thread holds each element -------------------===//
//
// A layout is a linear map from the bits of (register, lane, warp) to the bits
// of an element's row-major number (Zhou et al., arXiv 2505.23819). For 1024
// elements and 4 warps,
//
//   registers {1, 2, 512}, lanes {4, 8, 16, 32, 64}, warps {128, 256}
//
// gives each thread two runs of four: lane 3 of warp 1 holds 140 to 143 and 652
// to 655. A basis of 0 means that threads which differ in that bit hold copies;
// the one with all such bits clear is the owner.
//
// Here each basis is one bit or none, no bit occurs twice, and registers take
// the bits that are left, in ascending order. So two layouts that put the same
// elements in the same threads are equal, and renaming is never needed.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LAYOUT_LINEARLAYOUT_H
#define KERNEL_LAYOUT_LINEARLAYOUT_H

#include "kernel/Layout/LinearMap.h"

namespace mlir::kernel {

constexpr unsigned laneBits = 5;

/// The bits of an element's row-major number that hold its coordinate in
/// `dimension`, as a mask: 0b11000 for dimension 0 of 4 x 8.
uint32_t getDimensionBits(ArrayRef<int64_t> shape, unsigned dimension);

class LinearLayout {
public:
  LinearLayout() = default;
  /// `threads` has the five lane bases, then the warp bases.
  LinearLayout(unsigned tileBits, ArrayRef<uint32_t> threads);

  /// Keeps the bits of `vector` in registers. Lanes and then warps take the
  /// other bits in the given order; those left over hold copies.
  static LinearLayout distribute(ArrayRef<uint32_t> order, uint32_t vector,
                                 unsigned warpBits);

  unsigned getTileBits() const { return tileBits; }
  const LinearMap &getRegisters() const { return registers; }
  /// From a thread's number in its block, 32 * warp + lane.
  const LinearMap &getThreads() const { return threads; }
  ArrayRef<uint32_t> getLanes() const {
    return threads.getBases().take_front(laneBits);
  }
  ArrayRef<uint32_t> getWarps() const {
    return threads.getBases().drop_front(laneBits);
  }

  /// The bits of an element's number that each level selects, as masks.
  uint32_t getRegisterBits() const { return registers.getReachedBits(); }
  uint32_t getLaneBits() const;
  uint32_t getWarpBits() const;
  /// The bits of a thread's number in which copies differ.
  uint32_t getCopyBits() const { return threads.getIgnoredBits(); }

  unsigned getRegisterCount() const { return 1U << registers.getInputBits(); }
  /// The register in which the threads that hold `element` keep it.
  unsigned findRegister(uint32_t element) const;
  /// The owner of `element`.
  unsigned findThread(uint32_t element) const;

  /// The layout of the tile of `newBits` bits that `map` makes of this one, if
  /// no data moves. `map` permutes bits or drops them.
  LinearLayout project(const LinearMap &map, unsigned newBits) const;
  /// A layout whose projection through `map` is this one. Threads that hold
  /// copies here spread over the bits that `map` drops, those of `vector` last.
  LinearLayout extend(const LinearMap &map, uint32_t vector = 0) const;

  /// Whether each warp holds every element that it does in `other`.
  bool coversWarpsOf(const LinearLayout &other) const;

  bool operator==(const LinearLayout &other) const = default;

private:
  unsigned tileBits = 0;
  LinearMap registers, threads;
};

} // namespace mlir::kernel

#endif // KERNEL_LAYOUT_LINEARLAYOUT_H
