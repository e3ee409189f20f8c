//===- Libdevice.h - NVIDIA's mathematical functions ----------------------===//

#ifndef KERNEL_LIB_TARGET_LIBDEVICE_H
#define KERNEL_LIB_TARGET_LIBDEVICE_H

#include "kernel/Hardware/Architecture.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::kernel {

/// Gives each `__nv_` function that `module` declares a private definition,
/// which keeps subnormals and rounds divisions and square roots correctly.
llvm::Error linkLibdevice(llvm::Module &module,
                          const Architecture &architecture);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TARGET_LIBDEVICE_H
