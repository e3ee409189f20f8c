//===- Passes.h - Importing Triton's IR -----------------------------------===//
//
// This is all of the folder that the rest of the compiler sees.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_TRITON_PASSES_H
#define KERNEL_TRITON_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::kernel {

/// The dialects that Triton's IR holds and a kernel does not.
void registerTritonDialects(DialectRegistry &registry);

/// Whether `op` is a function that the import will make a kernel of.
bool isTritonKernel(Operation *op);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "kernel/Triton/Passes.h.inc"

} // namespace mlir::kernel

#endif // KERNEL_TRITON_PASSES_H
