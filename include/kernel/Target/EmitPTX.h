//===- EmitPTX.h - From the LLVM and NVVM dialects to PTX -----------------===//

#ifndef KERNEL_TARGET_EMITPTX_H
#define KERNEL_TARGET_EMITPTX_H

#include "kernel/Runtime/Description.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::kernel {

/// Translates the result of `--kernel-inline-ptx`, links the functions of
/// libdevice that it calls, and optimises it.
FailureOr<std::string> emitPTX(ModuleOp module,
                               const kernelopt::ProgramDescription &program);

} // namespace mlir::kernel

#endif // KERNEL_TARGET_EMITPTX_H
