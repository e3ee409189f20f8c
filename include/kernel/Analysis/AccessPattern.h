//===- AccessPattern.h - How an access's addresses vary -------------------===//
//
// The address is built once, with a variable for each bit of the element's
// number. Its coefficients then say how far each bit moves it:
//
//   4 * b0 + 8 * b1 + 184 * b2 + 16 * wrap(...)
//
// is contiguous in bits 0 and 1, but aligned only to 8 bytes because of bit 2.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_ANALYSIS_ACCESSPATTERN_H
#define KERNEL_ANALYSIS_ACCESSPATTERN_H

#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Dialect/SchedOps.h"

namespace mlir::kernel {

class AccessPattern {
public:
  AccessPattern(AccessOp access, SymbolicValues &values);

  /// The bits of an element's number that select within the widest vector that
  /// is proved contiguous and aligned, in the order of their addresses.
  ArrayRef<uint32_t> getVectorBits() const { return vectorBits; }
  /// Those of the widest vector that the mask enables as a whole.
  ArrayRef<uint32_t> getUniformVectorBits() const;
  /// The widest of those vectors that `layout` keeps within each thread.
  unsigned getWidestVector(const LinearLayout &layout) const;
  /// How the mask varies within vectors of `width` elements.
  MaskShape getMaskShape(unsigned width) const;

  /// How many bytes the address usually moves when `bit` is set, if that is a
  /// constant. It ignores wrap-around, so it may guide choices but proves
  /// nothing.
  std::optional<int64_t> getStep(uint32_t bit) const;
  /// How many bytes it is proved to move, if that is a constant.
  std::optional<int32_t> getExactStep(uint32_t bit) const;
  /// The alignment, in bytes, of the vectors' first elements.
  int64_t getAlignment() const { return alignment; }

  /// Whether `access` is a relaxed integer add in which each warp is proved to
  /// name a single address.
  bool canAggregate(AccessOp access, const LinearLayout &layout) const;

private:
  void analyzeSwizzled(AccessOp access, const LinearMap &swizzle);

  Term mask, address;
  SmallVector<uint32_t, 4> vectorBits;
  SmallVector<std::optional<int64_t>, 12> steps;
  int64_t alignment = 1;
};

/// Any element of a tile of `type`, with one digit for each bit.
Term getBitwiseElement(Type type, SymbolicValues &values);

/// The coefficient of the one-bit digit `bit` in `term`, if it occurs in no
/// other way.
std::optional<Int> getCoefficient(Term term, uint32_t bit);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_ACCESSPATTERN_H
