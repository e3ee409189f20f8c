//===- Products.h - Matrix products, and the layouts that they need -------===//
//
// The tensor cores fix which lane holds each element of a product's 16 x 8
// sums and of its operands (PTX manual, "Matrix Fragments"). What is left to
// choose is where the warps lie in the sums. The operands' layouts follow.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_DIALECT_PRODUCTS_H
#define KERNEL_DIALECT_PRODUCTS_H

#include "kernel/Dialect/KernelOps.h"
#include "kernel/Layout/Panels.h"

namespace mlir::kernel {

/// On a load from swizzled scratch that is no instruction: the `async_dot`s
/// that use its result read the memory themselves.
constexpr StringLiteral inPlaceAttrName = "kernel.in_place";

bool isInPlace(Value tile);

/// The rows and columns of one warp's sums in the smallest product.
constexpr int64_t fragmentRows = 16, fragmentColumns = 8;
constexpr int64_t warpgroupWarps = 4;
constexpr int64_t warpgroupRows = warpgroupWarps * fragmentRows;

/// `a` or `b`. Its outer dimension is M or N, and its inner one is K.
struct Factor {
  Value tile;
  /// Whether K is dimension 0 of the tile.
  bool isDepthFirst;

  int64_t getOuter() const { return getExtent(isDepthFirst); }
  int64_t getDepth() const { return getExtent(!isDepthFirst); }
  int64_t getExtent(unsigned dimension) const {
    return getTileShape(tile.getType())[dimension];
  }
  Type getElementType() const { return getElementTypeOrSelf(tile); }
  /// The elements in one 32-bit register.
  int64_t getPacking() const { return 4 / getElementBytes(tile.getType()); }
  /// The part of K that one instruction covers.
  int64_t getStep() const { return 8 * getPacking(); }
  /// The row-major number of an element.
  uint32_t at(int64_t outer, int64_t k) const {
    return isDepthFirst ? k * getOuter() + outer : outer * getDepth() + k;
  }
  bool isDepthContiguous(const Panels &panels) const {
    return panels.columnMajor == isDepthFirst;
  }
  /// How the tile lies in shared memory, if it is read in place from panels.
  std::optional<Panels> getPanels() const;
};

/// A `kernel.dot` or a `kernel.async_dot`.
struct Product {
  explicit Product(Operation *op);
  static bool is(Operation *op) { return isa<DotOp, AsyncDotOp>(op); }

  /// The row-major number of one of the sums.
  uint32_t at(int64_t row, int64_t column) const { return row * n + column; }

  /// Whether `mma.sync`, and `wgmma`, have these types and extents.
  bool fitsWarps() const;
  bool fitsWarpgroups(unsigned warps) const;

  /// The layout of the sums, given the bits that the warps select.
  LinearLayout getSumLayout(ArrayRef<uint32_t> warps) const;
  /// The layout that operand 0, 1 or 2 needs if the sums have that one.
  LinearLayout getOperandLayout(unsigned operand,
                                const LinearLayout &sums) const;
  /// The N of each `wgmma`.
  int64_t getWarpgroupColumns(const LinearLayout &sums) const;

  Operation *op;
  Factor a, b;
  Value c;
  int64_t m, n, k;
};

/// Why no instruction can run `op`, which has layouts; or nothing.
StringRef findProductFlaw(Operation *op, unsigned warps);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_PRODUCTS_H
