//===- Control.h - The order in which ops can run -------------------------===//
//
// Every walk that follows control asks here, and this asks the op's
// `RegionBranchOpInterface`. An op whose regions run in some other way than
// those below is refused, so no walk can pass over a body unseen.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_DIALECT_CONTROL_H
#define KERNEL_DIALECT_CONTROL_H

#include "mlir/IR/Operation.h"

namespace mlir::kernel {

/// How an op runs its regions, whatever its conditions are.
struct Control {
  enum class Kind {
    /// It has no regions, or only a combiner, which touches nothing.
    Plain,
    /// It runs at most one of them.
    Branch,
    /// It runs them in turn, over and over, and leaves after the first.
    Loop,
  };
  Kind kind = Kind::Plain;
  /// Those that are not empty.
  SmallVector<Region *, 2> regions = {};
  /// Whether it can end without running any.
  bool mayBeSkipped = false;

  bool isBranch() const { return kind == Kind::Branch; }
  bool isLoop() const { return kind == Kind::Loop; }

  /// Nothing if `op` is of none of these kinds.
  static std::optional<Control> find(Operation *op);
  /// For an op of a kernel that `checkSupported` has accepted.
  static Control of(Operation *op);
};

struct Successor {
  Operation *op;
  /// Whether a loop begins another iteration on the way there.
  bool goesRound = false;
};

/// The ops that can run straight after `op` has begun, which may be a kernel.
SmallVector<Successor, 2> getSuccessors(Operation *op);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_CONTROL_H
