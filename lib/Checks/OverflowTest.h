//===- OverflowTest.h - Whether an index's arithmetic has overflowed ------===//
//
// An index that has wrapped can land inside its buffer, so a guard also tests
// its offset arithmetic: the signed sums and products that directly form it.
// Any other value is taken as it was computed: the result of a division, a
// shift or a mask, and of an op that is marked `kernel.wraps`. Of a pointer
// that a loop advances, only the start is tested.
//
// A difference is the distance between its sides, which is right however often
// both have wrapped. So neither it nor the sums in it are tested. Its products
// are, since `row * stride - 1` is still an offset, unless they cancel:
//
//   tail + i - head         nothing is tested
//   row * stride - 1        the product must fit
//   a * k - b * k           one product may not overflow alone and for good
//   h - h / n * n           a remainder of h, of which nothing is tested
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_CHECKS_OVERFLOWTEST_H
#define KERNEL_LIB_CHECKS_OVERFLOWTEST_H

#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Dialect/TileBuilder.h"

namespace mlir::kernel {

class OverflowTest {
public:
  /// `isRuledOut` takes an op's result before it wraps, and its width. It says
  /// whether a launch check makes that fit, so that the op needs no test.
  OverflowTest(TileBuilder &builder, SymbolicValues &values,
               std::function<bool(Term, unsigned)> isRuledOut)
      : builder(builder), values(values), isRuledOut(std::move(isRuledOut)) {}

  /// That the offset arithmetic of `index` has not overflowed. It has the shape
  /// of `index` or is a scalar; null if nothing can overflow.
  Value build(Value index) { return build(index, /*testsSums=*/true, 0); }

  /// As `build`, for an index that is also tested against a buffer's extent.
  /// That test catches the overflow of a last add of something that is not
  /// negative. In 64 bits it catches that of any adds of small numbers.
  Value buildIfInside(Value index, unsigned depth = 0);

private:
  Value build(Value index, bool testsSums, unsigned depth);
  Value testDifference(arith::SubIOp difference, unsigned depth);
  Value testOne(Operation *op);
  bool mayOverflow(Operation *op, unsigned bits);

  TileBuilder &builder;
  SymbolicValues &values;
  std::function<bool(Term, unsigned)> isRuledOut;
  DenseMap<std::pair<Value, unsigned>, Value> known;
};

/// Whether the offset arithmetic of `index` may overflow and leave no wrap in
/// its term. `row * 65536 * 65536` is 0 in 32 bits, and so is its term.
bool hidesOverflow(Value index, SymbolicValues &values);

/// A launch condition under which `exact` fits in `bits` wherever `facts` hold;
/// null if none is found, or if small launches would break it.
Term getFittingCondition(Term exact, unsigned bits, Term facts);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CHECKS_OVERFLOWTEST_H
