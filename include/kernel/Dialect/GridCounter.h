//===- GridCounter.h - What is left of grid barriers in normal form -------===//

#ifndef KERNEL_DIALECT_GRIDCOUNTER_H
#define KERNEL_DIALECT_GRIDCOUNTER_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// Marks the workspace that counts the blocks at a grid barrier.
constexpr llvm::StringLiteral gridCounterAttrName = "kernel.grid_counter";

/// Marks a kernel whose blocks all run at once, though it has no grid barrier.
constexpr llvm::StringLiteral cooperativeAttrName = "kernel.cooperative";

/// The bit of that counter which a block sets as it ends.
constexpr int32_t blockHasLeft = 1;

/// Null unless the kernel has a grid barrier, and so needs all its blocks to
/// run at once. The mark is input too, so it counts only on a fitting buffer.
inline WorkspaceOp findGridCounter(FuncOp kernel) {
  Type word = MemRefType::get({1}, IntegerType::get(kernel.getContext(), 32));
  for (WorkspaceOp workspace : kernel.getOps<WorkspaceOp>())
    if (workspace->hasAttr(gridCounterAttrName) && workspace.getType() == word)
      return workspace;
  return {};
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_GRIDCOUNTER_H
