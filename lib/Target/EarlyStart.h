//===- EarlyStart.h - Starting before the previous kernel has drained -----===//

#ifndef KERNEL_LIB_TARGET_EARLYSTART_H
#define KERNEL_LIB_TARGET_EARLYSTART_H

namespace llvm {
class Function;
} // namespace llvm

namespace mlir::kernel {

/// Makes `entry` wait, before all else, until the kernel before it in the
/// stream has ended and its writes can be seen. It may then be launched as a
/// programmatic dependent, which is cheaper for both the host and the GPU.
void awaitPreviousKernel(llvm::Function &entry);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TARGET_EARLYSTART_H
