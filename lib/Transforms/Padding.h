//===- Padding.h - Keeping the padding of a part from having any effect ---===//

#ifndef KERNEL_LIB_TRANSFORMS_PADDING_H
#define KERNEL_LIB_TRANSFORMS_PADDING_H

#include "Segments.h"
#include "kernel/Dialect/Composites.h"

namespace mlir::kernel {

/// Builds the ops on parts that have to know which elements are the author's.
class PartBuilder : public CompositeBuilder {
public:
  /// For each padded tile of coordinates, the last of them that is not padding.
  using Lines = DenseMap<Value, int64_t>;

  PartBuilder(Operation *op, Lines &lines)
      : CompositeBuilder(op), lines(lines) {}

  /// Each element's row-major number in the whole tile, of type `whole`.
  Value getNumbers(const Part &part, RankedTensorType whole);
  /// Which elements are not padding, along `axis` or along any; null if all.
  Value getMask(const Part &part, unsigned axis);
  Value getMask(const Part &part);

  /// The results of a copy of a reduce or a scan on `inputs`, in which the
  /// padding along its axis takes no part.
  SmallVector<Value> combine(Operation *collective, SmallVector<Value> inputs,
                             const Part &part);

private:
  Value repeatLastCoordinates(Value tile, DenseMap<Value, Value> &done);
  Operation *copyCollective(Operation *collective, ValueRange inputs,
                            bool takesFlags);

  Lines &lines;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRANSFORMS_PADDING_H
