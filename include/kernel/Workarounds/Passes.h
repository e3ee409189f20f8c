//===- Passes.h - Workarounds for faults of ptxas -------------------------===//

#ifndef KERNEL_WORKAROUNDS_PASSES_H
#define KERNEL_WORKAROUNDS_PASSES_H

#include "kernel/Dialect/KernelPass.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::kernel {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "kernel/Workarounds/Passes.h.inc"

} // namespace mlir::kernel

#endif // KERNEL_WORKAROUNDS_PASSES_H
