//===- CrashSignals.h - Sharing a process's handlers of faults ------------===//

#ifndef KERNEL_LIB_ISOLATION_CRASHSIGNALS_H
#define KERNEL_LIB_ISOLATION_CRASHSIGNALS_H

#include <array>
#include <csignal>

namespace mlir::kernel {

constexpr std::array crashSignals = {SIGSEGV, SIGBUS,  SIGILL,
                                     SIGFPE,  SIGABRT, SIGTRAP};

/// While one of these lives, `claim` sees each crash signal first, on the
/// thread that got it. If it returns, the signal goes to whatever the host had
/// set. Every instance must be given the same function.
class CrashSignalScope {
public:
  explicit CrashSignalScope(void (*claim)(int signal));
  CrashSignalScope(const CrashSignalScope &) = delete;
  CrashSignalScope &operator=(const CrashSignalScope &) = delete;
  ~CrashSignalScope();
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_ISOLATION_CRASHSIGNALS_H
