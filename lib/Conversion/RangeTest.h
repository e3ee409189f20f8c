//===- RangeTest.h - Passing all of a thread's elements at once -----------===//
//
// A guard's condition costs several instructions for each element, on every
// iteration. This finds one i1 that implies it for all of a thread's enabled
// elements, by computing with the least and the greatest of each tile:
//
//   rows + splat(k) <u splat(n)      if      0 <= min(rows) + k
//                                            and max(rows) + k < n
//
// A tile that its loop does not change is not looked into, so that its least
// and greatest are found once, before the loop. Each sum and product must fit
// its type, which also settles the tests for overflow.
//
// The result only chooses a path. Where it is false, each element is tested.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_CONVERSION_RANGETEST_H
#define KERNEL_LIB_CONVERSION_RANGETEST_H

#include "Lowering.h"

namespace mlir::kernel {

/// Implies that `condition` holds wherever `mask`, which may be null, does. The
/// elements are those that `elements` gives, on top of the thread's own bits.
Value testByRanges(Value condition, Value mask, const LinearMap &elements,
                   Operation *user, Lowering &lowering);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CONVERSION_RANGETEST_H
