//===- Composites.h - Ops that normalization writes in terms of others ----===//

#ifndef KERNEL_DIALECT_COMPOSITES_H
#define KERNEL_DIALECT_COMPOSITES_H

#include "kernel/Dialect/KernelOps.h"

#define GET_OP_CLASSES
#include "kernel/Dialect/Composites.h.inc"

namespace mlir::kernel {

/// A step of the dialect's initialization.
void registerComposites(KernelDialect &dialect);

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_COMPOSITES_H
