//===- Passes.h - The independent re-check --------------------------------===//

#ifndef KERNEL_VERIFY_PASSES_H
#define KERNEL_VERIFY_PASSES_H

#include "kernel/Dialect/KernelPass.h"

namespace mlir::kernel {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "kernel/Verify/Passes.h.inc"

} // namespace mlir::kernel

#endif // KERNEL_VERIFY_PASSES_H
