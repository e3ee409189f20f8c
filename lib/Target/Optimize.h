//===- Optimize.h - LLVM's middle end, for one thread's program -----------===//

#ifndef KERNEL_LIB_TARGET_OPTIMIZE_H
#define KERNEL_LIB_TARGET_OPTIMIZE_H

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace mlir::kernel {

llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TARGET_OPTIMIZE_H
