//===- TensorCores.h - The shapes and layouts of mma.sync and wgmma -------===//
//
// The tensor cores fix which lane holds each element of a matmul's 16 x 8
// accumulator and of its operands (PTX manual, "Matrix Fragments"). What is
// left to choose is where the warps lie in the accumulator. The operands'
// layouts follow.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_HARDWARE_TENSORCORES_H
#define KERNEL_HARDWARE_TENSORCORES_H

#include "kernel/Layout/LinearLayout.h"
#include "kernel/Layout/SwizzledTile.h"

namespace mlir::kernel {

/// The rows and columns of one warp's accumulator in the smallest matmul.
constexpr int64_t fragmentRows = 16, fragmentColumns = 8;
constexpr int64_t warpgroupWarps = 4;
constexpr int64_t warpgroupRows = warpgroupWarps * fragmentRows;

/// A or B. Its outer dimension is M or N, and its inner one is K.
struct OperandShape {
  int64_t outer, inner, elementBytes;
  /// Whether K is dimension 0 of the tile.
  bool isKFirst;

  int64_t getExtent(unsigned dimension) const {
    return (dimension == 0) == isKFirst ? inner : outer;
  }
  /// The elements in one 32-bit register.
  int64_t getPacking() const { return 4 / elementBytes; }
  /// The part of K that one instruction covers.
  int64_t getStep() const { return 8 * getPacking(); }
  /// The row-major number of an element.
  uint32_t at(int64_t line, int64_t k) const {
    return isKFirst ? k * outer + line : line * inner + k;
  }
  bool isKMajor(const SwizzledTile &swizzled) const {
    return swizzled.columnMajor == isKFirst;
  }
  /// Whether a `wgmma` that covers `lines` of M or N can read this tile.
  bool isReadable(const SwizzledTile &swizzled, int64_t lines) const;
};

struct AccumulatorShape {
  int64_t m, n;

  /// The row-major number of an element.
  uint32_t at(int64_t row, int64_t column) const { return row * n + column; }
  /// Its layout, given the bits that the warps select.
  LinearLayout getAccumulatorLayout(ArrayRef<uint32_t> warps) const;
  /// The layout that A or B needs in registers, if the accumulator has that
  /// one.
  LinearLayout getFragmentLayout(const OperandShape &operand, bool isB,
                                 const LinearLayout &accumulator) const;
  /// The N of each `wgmma`.
  int64_t getWarpgroupColumns(const LinearLayout &accumulator) const;
};

/// How `ldmatrix` or `stmatrix` moves a tile: bits of an element's number, by
/// what they select in the instruction.
struct Matrices {
  bool transposed;
  /// The elements of one register, and the lines of one matrix.
  SmallVector<uint32_t, 3> word, lines;

  /// Nothing unless the lanes of `layout` lie in a buffer of that swizzle as
  /// they do in a fragment.
  static std::optional<Matrices> match(ArrayRef<uint32_t> swizzle,
                                       int64_t elementBytes,
                                       const LinearLayout &layout);
};

} // namespace mlir::kernel

#endif // KERNEL_HARDWARE_TENSORCORES_H
