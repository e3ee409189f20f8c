//===- KnownLaunches.h - Launches that a compile must accept --------------===//
//
// A launch that breaks an optimistic check is given back to the compiler, which
// then makes every such check but those that the launch breaks. So only their
// own accesses are guarded.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_TRANSFORMS_KNOWNLAUNCHES_H
#define KERNEL_TRANSFORMS_KNOWNLAUNCHES_H

#include "kernel/Analysis/Term.h"
#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

class KnownLaunches {
public:
  /// Each launch is its grid's three sizes, and then for each argument its
  /// bits, or its extents and its strides. Reports an error if `numbers` is not
  /// a whole number of launches.
  static FailureOr<KnownLaunches> read(FuncOp kernel,
                                       ArrayRef<int64_t> numbers);

  /// Whether `condition`, which is on launch values, holds for each of them.
  bool allow(Term condition) const;

private:
  Int getValue(const Symbol &symbol, ArrayRef<int64_t> launch) const;

  ArrayRef<int64_t> numbers;
  /// Where each argument starts within a launch, and then where that ends.
  SmallVector<size_t> starts;
};

} // namespace mlir::kernel

#endif // KERNEL_TRANSFORMS_KNOWNLAUNCHES_H
