//===- CrashSignals.cpp - Sharing a process's handlers of faults ----------===//
//
// A host may handle faults itself: a JVM takes SIGSEGV in its ordinary work,
// and Python's faulthandler prints a traceback. llvm::CrashRecoveryContext
// cannot serve beside those, since it turns itself off at a fault on another
// thread and raises the signal again without its address; nor can it catch a
// stack overflow.
//
// The host may also install a handler while ours is in place, and chain to
// ours. Putting the same handler on top again would close a circle, so there
// are a few, each of which remembers the action that it replaced.
//
//===----------------------------------------------------------------------===//

#include "CrashSignals.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <pthread.h>

using namespace mlir::kernel;

namespace {
using Action = struct sigaction;

/// One of our handlers of a signal, and the action that it replaced.
struct Link {
  Action replaced = {};
  /// Whether it is installed, or a handler of the host's may lead to it.
  bool isInUse = false;
};
} // namespace

constexpr size_t linksPerSignal = 4;
static std::array<std::array<Link, linksPerSignal>, NSIG> links;
static std::atomic<void (*)(int)> claimSignal;
static std::mutex mutex;
static unsigned scopes = 0;

static void forward(const Action &action, int signal, siginfo_t *info,
                    void *context) {
  bool wasSent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && wasSent)
    return;
  bool isFatal = action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN;
  if (isFatal || action.sa_flags & SA_RESETHAND)
    std::signal(signal, SIG_DFL);
  if (isFatal) {
    // A fault happens again on return, with its own address for the core dump.
    if (wasSent || signal == SIGTRAP)
      std::raise(signal);
  } else if (action.sa_flags & SA_SIGINFO) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

template <size_t link>
static void handle(int signal, siginfo_t *info, void *context) {
  claimSignal.load()(signal);
  forward(links[signal][link].replaced, signal, info, context);
}

static constexpr std::array<void (*)(int, siginfo_t *, void *), linksPerSignal>
    handlers = {handle<0>, handle<1>, handle<2>, handle<3>};

/// The link whose handler is installed, or null if the host's is.
static Link *findInstalled(int signal, Action &current) {
  sigaction(signal, nullptr, &current);
  const auto *found = std::ranges::find(handlers, current.sa_sigaction);
  return found == handlers.end() ? nullptr
                                 : &links[signal][found - handlers.begin()];
}

static void install(int signal) {
  Action action = {};
  auto *link = std::ranges::find(links[signal], false, &Link::isInUse);
  if (findInstalled(signal, action) || link == links[signal].end())
    return;
  *link = {action, true};
  // The host's handler keeps the mask and the flags that it asked for.
  action.sa_sigaction = handlers[link - links[signal].begin()];
  action.sa_flags =
      int(action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO | SA_ONSTACK;
  sigaction(signal, &action, nullptr);
}

static void uninstall(int signal) {
  Action action = {};
  if (Link *link = findInstalled(signal, action)) {
    sigaction(signal, &link->replaced, nullptr);
    link->isInUse = false;
  }
}

CrashSignalScope::CrashSignalScope(void (*claim)(int)) {
  [[maybe_unused]] static int registered = pthread_atfork(
      [] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  std::scoped_lock lock(mutex);
  claimSignal = claim;
  ++scopes;
  std::ranges::for_each(crashSignals, install);
}

CrashSignalScope::~CrashSignalScope() {
  std::scoped_lock lock(mutex);
  if (--scopes == 0)
    std::ranges::for_each(crashSignals, uninstall);
}
