//===- Assemble.h - From PTX to a cubin -----------------------------------===//

#ifndef KERNEL_TARGET_ASSEMBLE_H
#define KERNEL_TARGET_ASSEMBLE_H

#include "kernel/Runtime/Description.h"

namespace mlir::kernel {

/// Runs NVIDIA's assembler, and gives its cubin with `description` appended. If
/// `ptxas` is empty, it is looked for in $CUDA_HOME, $CUDA_PATH, $PATH and
/// /usr/local/cuda.
kernelopt::Result<std::string>
assemble(std::string_view ptx, const kernelopt::ProgramDescription &description,
         const std::string &ptxas);

} // namespace mlir::kernel

#endif // KERNEL_TARGET_ASSEMBLE_H
