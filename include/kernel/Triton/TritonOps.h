//===- TritonOps.h - The `tt` dialect, as far as the importer reads it ----===//

#ifndef KERNEL_TRITON_TRITONOPS_H
#define KERNEL_TRITON_TRITONOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "kernel/Triton/TritonDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "kernel/Triton/TritonTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "kernel/Triton/TritonAttrs.h.inc"

namespace mlir::kernel::tt {

/// These hold of a scalar and of a tensor of such scalars. A block pointer is
/// none of them.
bool isPointers(Type type);
bool isIntegers(Type type);
bool isFloats(Type type);
bool isNumbers(Type type);

/// What one access through a block pointer or a descriptor moves, with no sign
/// on its integers. Null for any other type.
RankedTensorType getBox(Type type);
/// The pointer to one element of a block pointer or a descriptor.
Type getBaseType(Type type);

/// What an access through `pointers` reads or writes.
Type getPointeeLike(Type pointers);
Type getMaskLike(Type type);

} // namespace mlir::kernel::tt

#define GET_OP_CLASSES
#include "kernel/Triton/TritonOps.h.inc"

#endif // KERNEL_TRITON_TRITONOPS_H
