//===- Passes.h - Normalization and simplification ------------------------===//

#ifndef KERNEL_TRANSFORMS_PASSES_H
#define KERNEL_TRANSFORMS_PASSES_H

#include "kernel/Dialect/KernelPass.h"

namespace mlir::kernel {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "kernel/Transforms/Passes.h.inc"

} // namespace mlir::kernel

#endif // KERNEL_TRANSFORMS_PASSES_H
