//===- Isolation.h - Keeping a compile from harming its host --------------===//

#ifndef KERNEL_TARGET_ISOLATION_H
#define KERNEL_TARGET_ISOLATION_H

#include "kernel/Runtime/Error.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace mlir::kernel {

/// Runs `work` on a thread of its own and waits for it.
///
/// MLIR and LLVM recurse along chains of values, so that thread's stack is as
/// large as the input limits need, whatever the caller's is. And where LLVM
/// would end the process with a fatal error, only that thread ends: what it had
/// allocated is lost, and the error is returned.
kernelopt::Status runIsolated(llvm::function_ref<void()> work);

/// Runs `work` in a child process with bounded memory and `seconds` of CPU, for
/// code that may corrupt its heap. Nothing if the child did not live to return
/// a result.
std::optional<std::string> runInChild(unsigned seconds,
                                      llvm::function_ref<std::string()> work);

} // namespace mlir::kernel

#endif // KERNEL_TARGET_ISOLATION_H
