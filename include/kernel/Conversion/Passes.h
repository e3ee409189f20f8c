//===- Passes.h - From tiles to one thread's instructions -----------------===//

#ifndef KERNEL_CONVERSION_PASSES_H
#define KERNEL_CONVERSION_PASSES_H

#include "kernel/Dialect/KernelPass.h"
#include "kernel/Dialect/PTX.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::kernel {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "kernel/Conversion/Passes.h.inc"

} // namespace mlir::kernel

#endif // KERNEL_CONVERSION_PASSES_H
