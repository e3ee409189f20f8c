//===- Provenance.h - Which buffers a pointer may point into --------------===//

#ifndef KERNEL_LIB_TRANSFORMS_PROVENANCE_H
#define KERNEL_LIB_TRANSFORMS_PROVENANCE_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

inline bool isPointerOrBuffer(Type type) {
  return isPointers(type) || isBuffer(type);
}

struct Provenance {
  /// Every buffer that the kernel is given or makes. A position is a tag.
  SmallVector<Value> buffers;
  /// For each pointer and buffer value, the tags that it may have, ascending.
  DenseMap<Value, SmallVector<unsigned, 1>> tags;

  /// Fails if a pointer leaves the region that made its buffer.
  static FailureOr<Provenance> compute(FuncOp kernel);
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRANSFORMS_PROVENANCE_H
