//===- Regrouping.h - Cutting a tile's parts anew, in registers -----------===//
//
// An extract, a concat and most reshapes keep the order along each axis, and
// only move the places at which it is cut. Reshaping 96 to 3 x 32 takes the
// segments [0, 64) and [64, 96) to one of [0, 128), whose last row is padding.
// Each new segment is an aligned block of an old one, or two such halves.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_TRANSFORMS_REGROUPING_H
#define KERNEL_LIB_TRANSFORMS_REGROUPING_H

#include "Segments.h"
#include "kernel/Dialect/Composites.h"

namespace mlir::kernel {

/// Whether `op` is an extract, or a reshape or a concat of irregular tiles.
bool isRearrangement(Operation *op);

class Regrouping {
public:
  /// That of a rearrangement, unless it would take many steps.
  static std::optional<Regrouping> find(Operation *op, const CutPlan &plan);

  /// Whether each part of the result is a whole part of an operand.
  bool movesNothing() const;

  /// The parts of the result, from those of each operand.
  SmallVector<Value> apply(ArrayRef<SmallVector<Value>> operands,
                           CompositeBuilder &builder) const;

private:
  /// In the same coordinates. A reshape's merge the axes that it changes.
  Cuts from, to;
  Cuts result;
  /// That of a concat or an extract.
  unsigned ownAxis = 0;
  /// For a concat, how many segments each operand has along it.
  SmallVector<size_t, 2> joined;
  /// An extract first keeps the positions that are `phase` modulo `step`.
  int64_t step = 1, phase = 0;
};

/// Rewrites the rearrangements that are not to be regrouped. A tile that is
/// arithmetic on its coordinates is computed anew, so that proofs still see
/// it. Any other goes through shared memory.
void expandRearrangements(FuncOp kernel, const CutPlan &plan);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRANSFORMS_REGROUPING_H
