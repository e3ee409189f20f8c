//===- SharedLimit.h - A card with less shared memory than its target -----===//

#ifndef KERNEL_DIALECT_SHAREDLIMIT_H
#define KERNEL_DIALECT_SHAREDLIMIT_H

#include "kernel/Dialect/Architecture.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::kernel {

/// An attribute of the module: the bytes that a block may use.
constexpr StringLiteral sharedLimitName = "kernel.shared_limit";

/// `target`, with no more shared memory than the module allows.
inline Architecture limitSharedMemory(Architecture target, ModuleOp module) {
  if (auto limit = module->getAttrOfType<IntegerAttr>(sharedLimitName))
    target.sharedBytes =
        int64_t(limit.getValue().getLimitedValue(target.sharedBytes));
  return target;
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_SHAREDLIMIT_H
