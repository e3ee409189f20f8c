//===- KernelDialect.h - The dialect and its types ------------------------===//

#ifndef KERNEL_DIALECT_KERNELDIALECT_H
#define KERNEL_DIALECT_KERNELDIALECT_H

#include "kernel/Layout/LinearLayout.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/TypeUtilities.h"

#include "kernel/Dialect/KernelDialect.h.inc"
#include "kernel/Dialect/KernelEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "kernel/Dialect/KernelTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "kernel/Dialect/KernelAttrs.h.inc"

namespace mlir::kernel {

/// One of the dialect's element types.
bool isElement(Type type);
/// A tensor of elements or pointers, with static power-of-two extents.
bool isTile(Type type);
/// These hold of a scalar and of a tile of such scalars.
bool isData(Type type);
bool isIndices(Type type);
bool isBooleans(Type type);
bool isPointers(Type type);
/// A `memref` or a `!kernel.smem`.
bool isBuffer(Type type);

/// `element`, or a tile of it with the shape and layout of `like`.
Type getLike(Type like, Type element);
Type getBooleansLike(Type like);
/// What an access through `pointers` reads or writes.
Type getPointeeLike(Type pointers);

/// The bytes that an element takes in memory.
int64_t getElementBytes(Type type);
/// 1 for a scalar.
int64_t getElementCount(Type type);
/// No extents for a scalar.
ArrayRef<int64_t> getTileShape(Type type);

/// Takes an element's number in a tile of shape `to` to the number of the
/// element of `from` that it repeats.
LinearMap getBroadcastSources(ArrayRef<int64_t> from, ArrayRef<int64_t> to);
/// Takes an element's number in `shape` to its number after a transpose.
LinearMap getTransposition(ArrayRef<int64_t> shape,
                           ArrayRef<int64_t> permutation);
/// Takes an element's number in `shape` to its number once `axis` is gone.
LinearMap getReduction(ArrayRef<int64_t> shape, unsigned axis);

/// The layout of a scheduled tile. A scalar is in every thread.
LinearLayout getLayout(Type type, unsigned warps);
RankedTensorType withLayout(RankedTensorType type, const LinearLayout &layout);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_KERNELDIALECT_H
