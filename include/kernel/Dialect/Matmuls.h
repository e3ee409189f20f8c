//===- Matmuls.h - Matmul ops, as the tensor cores see them ---------------===//

#ifndef KERNEL_DIALECT_MATMULS_H
#define KERNEL_DIALECT_MATMULS_H

#include "kernel/Dialect/SchedOps.h"
#include "kernel/Hardware/TensorCores.h"

namespace mlir::kernel {

/// `a` or `b`.
struct MatmulOperand : OperandShape {
  /// A tile in registers, or the shared buffer that `wgmma` reads it from.
  Value tile;

  /// `outer` counts only for a buffer, which is flat.
  static MatmulOperand of(Value tile, bool isKFirst, int64_t outer);

  bool isInPlace() const { return isa<SharedType>(tile.getType()); }
  Type getElementType() const;
  /// How the tile lies in shared memory, if it is read in place.
  std::optional<SwizzledTile> getSwizzledTile() const;
};

/// A `kernel.dot` or a `sched.async_dot`.
struct Matmul : AccumulatorShape {
  explicit Matmul(Operation *op);
  static bool is(Operation *op) { return isa<DotOp, AsyncDotOp>(op); }

  /// Whether `mma.sync`, and `wgmma`, have these types and extents.
  bool fitsWarps() const;
  bool fitsWarpgroups(unsigned warps) const;

  /// The layout that operand 0, 1 or 2, in registers, needs if the accumulator
  /// has that one.
  LinearLayout getOperandLayout(unsigned operand,
                                const LinearLayout &accumulator) const;

  Operation *op;
  MatmulOperand a, b;
  Value c;
  int64_t k;
};

/// Why no instruction can run `op`, which has layouts; or nothing.
StringRef findMatmulViolation(Operation *op, unsigned warps);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_MATMULS_H
