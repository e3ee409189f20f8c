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

/// What a thread of one kernel takes, as the assembler tells it.
struct ThreadUsage {
  int64_t registers = 0, spillStoreBytes = 0, spillLoadBytes = 0;
};

/// One for each kernel of `description`, by running the assembler likewise.
/// None at all if it is missing or fails.
std::vector<ThreadUsage>
measureUsage(std::string_view ptx,
             const kernelopt::ProgramDescription &description,
             const std::string &ptxas);

} // namespace mlir::kernel

#endif // KERNEL_TARGET_ASSEMBLE_H
