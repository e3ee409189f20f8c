//===- Aliasing.h - Which arguments may overlap ---------------------------===//

#ifndef KERNEL_DIALECT_ALIASING_H
#define KERNEL_DIALECT_ALIASING_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// On a kernel that is `may_alias`: a bit for each argument that may overlap
/// another. Bit 30 stands for all from there on. Without it, every one may.
constexpr StringLiteral overlappingAttrName = "kernel.overlapping";

/// Whether the buffer `root` may share bytes with another that is written, or
/// is written and may share bytes with another.
inline bool mayOverlap(Value root) {
  constexpr unsigned lastBit = 30;
  auto argument = dyn_cast<BlockArgument>(root);
  auto kernel =
      argument ? dyn_cast<FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  if (!kernel || !kernel.getMayAlias())
    return false;
  auto bits = kernel->getAttrOfType<IntegerAttr>(overlappingAttrName);
  return !bits || bits.getValue().sextOrTrunc(
                      64)[std::min(argument.getArgNumber(), lastBit)];
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_ALIASING_H
