//===- Parts.h - What is left of a tile that has been split ---------------===//
//
// Normalization splits a tile of 96 into parts of 64 and 32. Messages still
// give the author's coordinates, so an op on a part says where that begins.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_DIALECT_PARTS_H
#define KERNEL_DIALECT_PARTS_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Location.h"

namespace mlir::kernel {

/// On a `kernel.print` of a padded tile: the extents without the padding.
constexpr StringLiteral printedAttrName = "kernel.printed";

/// Whether `type` is a tile with an extent that is not a power of two.
bool isIrregular(Type type);

/// `location`, for an op on the part that begins at `origin`.
Location locatePart(Location location, ArrayRef<int64_t> origin);
/// The location that all the parts of one op were given.
Location locateWhole(Location part);
/// The origin of a part, or zeros.
SmallVector<int64_t> getPartOrigin(Location location, size_t rank);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_PARTS_H
