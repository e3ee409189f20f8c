//===- PTXVersion.h - The oldest PTX that is right for a program ----------===//

#ifndef KERNEL_LIB_TARGET_PTXVERSION_H
#define KERNEL_LIB_TARGET_PTXVERSION_H

#include "kernel/Runtime/Description.h"

namespace mlir::kernel {

/// Rewrites the `.version` of `ptx` to the lowest that its target, its
/// instructions and its parameters allow. A driver refuses any version that is
/// newer than itself.
void declareLowestVersion(std::string &ptx,
                          const kernelopt::ProgramDescription &program);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TARGET_PTXVERSION_H
