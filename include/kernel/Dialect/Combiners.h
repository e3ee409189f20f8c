//===- Combiners.h - What a reduction or a scan combines with -------------===//

#ifndef KERNEL_DIALECT_COMBINERS_H
#define KERNEL_DIALECT_COMBINERS_H

#include "kernel/Dialect/TileBuilder.h"

namespace mlir::kernel {

/// The kind of a `kernel.reduce` or `kernel.scan`, unless it has a region.
std::optional<CombineKind> getCombineKind(Operation *collective);
unsigned getAxis(Operation *collective);

/// The scalar that `kind` leaves every element unchanged by.
TypedAttr getIdentity(CombineKind kind, Type element);

/// Applies the combiner of `collective` to scalars, or to tiles element by
/// element. There is one value on each side for each of its inputs.
SmallVector<Value> buildCombination(TileBuilder &builder, Operation *collective,
                                    ValueRange left, ValueRange right);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_COMBINERS_H
