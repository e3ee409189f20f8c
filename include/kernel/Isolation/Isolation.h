//===- Isolation.h - Surviving a crash of the compiler --------------------===//

#ifndef KERNEL_ISOLATION_ISOLATION_H
#define KERNEL_ISOLATION_ISOLATION_H

#include "kernel/Runtime/Error.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <functional>

namespace mlir::kernel {

/// An error that blames the compiler, and asks for a report.
kernelopt::Error makeInternalError(const std::string &reason);

enum class OnInterrupt {
  /// The caller's interrupt check is not asked.
  Wait,
  /// The call returns while the work goes on, so that must own all that it
  /// uses.
  Leave,
};

/// Runs `work` on a thread of its own and waits for it.
///
/// MLIR and LLVM recurse along chains of values, so that thread's stack is as
/// large as the input limits need, whatever the caller's is. If it crashes, by
/// a signal, an assertion, a fatal error of LLVM or a failed allocation, only
/// that thread stops: what it had allocated is lost, and an internal error is
/// returned.
kernelopt::Status runIsolated(std::function<void()> work,
                              OnInterrupt onInterrupt = OnInterrupt::Wait);

/// Runs `work` in a child process with bounded memory and `seconds` of CPU, for
/// code that may corrupt its heap. Nothing if the child did not live to return
/// a result. It forks, so it is for the tools and the compile server, never for
/// a host's process.
std::optional<std::string> runInChild(unsigned seconds,
                                      llvm::function_ref<std::string()> work);

} // namespace mlir::kernel

#endif // KERNEL_ISOLATION_ISOLATION_H
