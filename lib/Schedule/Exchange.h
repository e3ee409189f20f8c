//===- Exchange.h - Moving tiles between warps ----------------------------===//

#ifndef KERNEL_LIB_SCHEDULE_EXCHANGE_H
#define KERNEL_LIB_SCHEDULE_EXCHANGE_H

#include "kernel/Dialect/TileBuilder.h"

namespace mlir::kernel {

/// Builds scheduled IR just before one op.
class Exchange : public TileBuilder {
public:
  Exchange(Operation *op, unsigned warps)
      : TileBuilder(op), warps(warps), maker(op->getName()) {}

  LinearLayout layoutOf(Value value) const {
    return getLayout(value.getType(), warps);
  }
  RankedTensorType getTile(ArrayRef<int64_t> shape, Type element,
                           const LinearLayout &layout) const;
  Value reshape(Value tile, ArrayRef<int64_t> shape);
  /// The field `bits` of each element's number, as an i32 tile like `like`.
  Value getField(Type like, uint32_t bits);
  /// Each element's number without the bits of `dropped`, which are adjacent.
  Value getNumberWithout(Type like, uint32_t dropped);

  Value allocate(int64_t count, Type element, ArrayRef<uint32_t> swizzle = {});
  void store(Value buffer, Value index, Value value, Value mask = {});
  Value load(Value buffer, Value index, Value mask = {}, Value other = {});

  /// `value` as its owners have it, in `layout`, by way of shared memory.
  Value passThroughScratch(Value value, const LinearLayout &layout);
  Value convert(Value tile, const LinearLayout &layout);

  /// A reduction or a scan with the combiner of `model`.
  Operation *combineLike(Operation *model, ValueRange inputs, unsigned axis,
                         bool scans);
  /// As `LinearLayout::extend`, but no warp gets any of the new bits.
  static LinearLayout extendWithinWarps(const LinearLayout &layout,
                                        const LinearMap &map);

private:
  Value convertInHalves(Value tile, const LinearLayout &layout);

  unsigned warps;
  /// Scratch is named for it.
  OperationName maker;
};

/// The results of a reduction or a scan whose axis spans warps, computed by ops
/// whose axes do not.
SmallVector<Value> expandReduction(ReduceOp reduce, Exchange &builder);
SmallVector<Value> expandScan(ScanOp scan, Exchange &builder);

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_EXCHANGE_H
