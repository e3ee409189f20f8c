//===- VectorAtomics.h - The atomics that update several elements ---------===//

#ifndef KERNEL_DIALECT_VECTORATOMICS_H
#define KERNEL_DIALECT_VECTORATOMICS_H

#include "kernel/Dialect/KernelOps.h"
#include "kernel/Hardware/Architecture.h"

namespace mlir::kernel {

/// The most bytes that one instruction of `access` moves for a thread, on a GPU
/// with or without the vector atomics of sm_90.
int64_t getWidestBytes(AccessOp access, bool hasVectorAtomics);

/// The same on its module's target; on the default one, if none is set yet.
int64_t getWidestBytes(AccessOp access);

/// The two came together, in PTX 8.1 for sm_90.
constexpr Feature vectorAtomics = Feature::Bfloat16Atomics;

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_VECTORATOMICS_H
