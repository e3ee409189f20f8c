//===- SwizzledTile.h - Matrices as TMA and tensor cores lay them ---------===//
//
// A matrix is cut along its contiguous dimension into panels of 32, 64 or 128
// bytes, which lie one after another. Each is one TMA box. In a
// panel the lines follow each other, and bits 7 and up of a byte's offset are
// XORed into bits 4 and up (PTX manual, "Swizzling Modes"). For 8 x 128 halves
// in panels of 128 bytes,
//
//   (row 3, column 72) is in panel 1, line 3, at byte 16 of the line,
//   which the swizzle moves to 1024 + 3 * 128 + (16 ^ 48).
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LAYOUT_SWIZZLEDTILE_H
#define KERNEL_LAYOUT_SWIZZLEDTILE_H

#include "kernel/Layout/LinearMap.h"

namespace mlir::kernel {

struct SwizzledTile {
  static constexpr int64_t narrowest = 32, widest = 128;
  /// The swizzle repeats after this many lines.
  static constexpr int64_t periodLines = 8;

  int64_t rows, columns, elementBytes;
  /// The width of a panel.
  int64_t swizzleBytes;
  /// Whether the elements of a column, and not of a row, are contiguous.
  bool columnMajor = false;

  /// The extents along and across the contiguous dimension.
  int64_t getLength() const { return columnMajor ? rows : columns; }
  int64_t getLines() const { return columnMajor ? columns : rows; }
  int64_t getPanelBytes() const { return getLines() * swizzleBytes; }

  /// Whether the matrix is made of whole panels, and those of whole periods.
  bool fits() const;
  /// From an element's row-major number to its offset in bytes before the XOR.
  /// The hardware takes addresses in this form.
  LinearMap getOffsets() const;
  /// From an element's row-major number to its position, in elements.
  LinearMap getSwizzle() const;

  /// The tile with the widest panels that fit, if any do.
  static std::optional<SwizzledTile> choose(int64_t rows, int64_t columns,
                                            int64_t elementBytes,
                                            bool columnMajor,
                                            int64_t mostBytes = widest);
  /// The tile that has this swizzle, if any has.
  static std::optional<SwizzledTile> match(int64_t rows, int64_t columns,
                                           int64_t elementBytes,
                                           ArrayRef<uint32_t> swizzle);
};

} // namespace mlir::kernel

#endif // KERNEL_LAYOUT_SWIZZLEDTILE_H
