//===- FlatPointers.h - Seeing a flat buffer as another element type ------===//
//
// A pointer that has been cast still names the buffer that it began in. Only
// its index changes, which always counts elements of the type pointed to. An
// access then goes through a view of the whole buffer as that type.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_TRANSFORMS_FLATPOINTERS_H
#define KERNEL_LIB_TRANSFORMS_FLATPOINTERS_H

#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/TileBuilder.h"

namespace mlir::kernel {

/// Refuses `op` unless `buffer` has rank 1 and stride 1.
LogicalResult checkFlat(Value buffer, Operation *op);

/// An i64 index of the source of `cast`, as an index of its result.
Value rescaleIndex(Value index, CastPtrOp cast, TileBuilder &builder);

/// The view that `op` stands for, `offset` elements into `buffer`.
ViewOp buildView(ViewAtOp op, Value buffer, Value offset);

class RetypedBuffers {
public:
  /// All of a flat `buffer` as `element`s: itself, or a view made just once.
  Value get(Value buffer, Type element, Location location);

private:
  DenseMap<std::pair<Value, Type>, Value> views;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRANSFORMS_FLATPOINTERS_H
