//===- Loops.h - The two kinds of loop, seen as one -----------------------===//

#ifndef KERNEL_ANALYSIS_LOOPS_H
#define KERNEL_ANALYSIS_LOOPS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

inline bool isLoop(Operation *op) { return isa<scf::ForOp, scf::WhileOp>(op); }

/// A value that a loop hands from each iteration to the next.
struct Carried {
  BlockArgument argument;
  Value initial, next;
};

SmallVector<Carried> getCarried(Operation *loop);
/// The entry of `getCarried` for `argument`, if it is one.
std::optional<Carried> findCarried(Value argument);

/// The values to which a loop, a branch or their terminator hands `operand`.
SmallVector<Value, 2> getReceivers(OpOperand &operand);

/// Whether `value` is made inside `op`, as a result or a block argument.
bool isDefinedInside(Value value, Operation *op);
/// Whether `value` is the same on each iteration, by the look of its
/// definition.
bool isInvariant(Value value, Operation *loop);

/// The values that `carried` has on successive iterations, over and over, if
/// the loop only passes them round, as it does a pair of buffers that take
/// turns.
std::optional<SmallVector<Value>> getRotation(const Carried &carried);

/// One of the invariant amounts by which a carried value advances each
/// iteration.
struct Increment {
  Value amount;
  bool subtracts;
};

/// The increments, if `carried` only ever advances by invariant amounts.
std::optional<SmallVector<Increment>> getIncrements(const Carried &carried);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_LOOPS_H
