//===- Isolation.cpp - Surviving a crash of the compiler ------------------===//
//
// Nothing is unwound or jumped out of. A thread that crashes says why and then
// sleeps for ever, so whatever still points into its stack stays valid. That
// cannot mend a damaged heap, which is why a host's compiles also run in
// another process: see CAPI/Server.h. In the host this guards only the
// simulator's translation of code that has compiled already, and the audit.
//
//===----------------------------------------------------------------------===//

#include "kernel/Isolation/Isolation.h"

#include "CrashSignals.h"
#include "kernel/Runtime/Interrupt.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdio>
#include <cstring>
#include <fstream>
#include <mutex>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace kernelopt;
using namespace mlir::kernel;

namespace {
struct Job {
  std::function<void()> work;
  /// Posted when the work ends, in either way.
  sem_t ended = {};
  /// Why it crashed; empty if it did not.
  std::array<char, 1024> reason = {};
  std::optional<CrashSignalScope> signals;
};
} // namespace

/// Not a `thread_local`, whose first use on a thread allocates: a signal
/// handler reads this on the host's threads too.
static pthread_key_t jobKey;

static Job *getCurrentJob() {
  static const bool hasKey = pthread_key_create(&jobKey, nullptr) == 0;
  return hasKey ? static_cast<Job *>(pthread_getspecific(jobKey)) : nullptr;
}

/// Stops this thread for good if it runs a job, and otherwise returns. It is
/// safe in a signal handler.
static void abandonJob(std::initializer_list<std::string_view> reason) {
  Job *job = getCurrentJob();
  if (!job)
    return;
  size_t length = 0;
  for (std::string_view part : reason)
    length += part.copy(&job->reason[length], job->reason.size() - 1 - length);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  sem_post(&job->ended);
  while (true)
    pause();
}

[[noreturn]] static void crash(std::initializer_list<std::string_view> reason) {
  abandonJob(reason);
  for (std::string_view part : reason)
    std::fwrite(part.data(), 1, part.size(), stderr);
  std::fputc('\n', stderr);
  std::abort();
}

/// It takes the place of the C library's in this library alone, so that the
/// error can quote the assertion.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void __assert_fail(const char *assertion, const char *file,
                              unsigned line, const char *) noexcept {
  std::array<char, 16> place = {};
  std::snprintf(place.data(), place.size(), ":%u", line);
  crash({"the assertion `", assertion, "` failed at ", basename(file),
         place.data()});
}

/// The library has its own copies of LLVM and of the C++ runtime, so these
/// handlers are not the host's.
static void installHandlers() {
  getCurrentJob();
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    crash({"LLVM failed: ", reason});
  });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { crash({"out of memory"}); });
  std::set_new_handler([] {
    abandonJob({"out of memory"});
    std::__throw_bad_alloc();
  });
}

static void *runJob(void *argument) {
  std::unique_ptr<std::shared_ptr<Job>> owner(
      static_cast<std::shared_ptr<Job> *>(argument));
  Job &job = **owner;
  // After an overflow the handler needs room. This is at the stack's other end.
  std::array<std::byte, 64 << 10> room; // NOLINT(*-member-init)
  stack_t alternate = {room.data(), 0, room.size()}, original = {};
  sigaltstack(&alternate, &original);
  sigset_t crashes;
  sigemptyset(&crashes);
  for (int signal : crashSignals)
    sigaddset(&crashes, signal);
  pthread_sigmask(SIG_UNBLOCK, &crashes, nullptr);

  pthread_setspecific(jobKey, &job);
  job.work();
  job.work = nullptr;
  pthread_setspecific(jobKey, nullptr);
  sigaltstack(&original, nullptr);
  sem_post(&job.ended);
  return nullptr;
}

/// The address space that the process has in use; 0 if that is unknown.
static size_t getMappedBytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

/// Only the pages of a stack that are touched cost memory. But where address
/// space itself is rationed, most of it must be left for the heap.
static std::optional<pthread_t> startThread(const std::shared_ptr<Job> &job) {
  constexpr size_t least = size_t(8) << 20, guard = size_t(1) << 20;
  size_t most = size_t(2) << 30;
  for (auto resource : {RLIMIT_AS, RLIMIT_DATA})
    if (rlimit limit = {};
        getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      size_t room = limit.rlim_cur - std::min(limit.rlim_cur, getMappedBytes());
      most = std::clamp(room / 8, least, most);
    }
  auto *owner = new std::shared_ptr<Job>(job);
  for (size_t bytes = most; bytes >= least; bytes /= 4) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes);
    pthread_attr_setguardsize(&attributes, guard);
    pthread_t thread = {};
    int failure = pthread_create(&thread, &attributes, runJob, owner);
    pthread_attr_destroy(&attributes);
    if (!failure)
      return thread;
  }
  delete owner;
  return std::nullopt;
}

/// Whether the job ended within the interval between checks for an interrupt.
static bool awaitBriefly(Job &job) {
  constexpr long second = 1'000'000'000;
  timespec until = {};
  clock_gettime(CLOCK_MONOTONIC, &until);
  long nanoseconds = until.tv_nsec + interruptMilliseconds * (second / 1000);
  until = {until.tv_sec + nanoseconds / second, nanoseconds % second};
  return sem_clockwait(&job.ended, CLOCK_MONOTONIC, &until) == 0;
}

Error mlir::kernel::makeInternalError(const std::string &reason) {
  Error error = makeError(ErrorKind::Input, "the compiler crashed: " + reason,
                          {}, "internal");
  error.message += "\nnote: this is a bug in kernelopt; please report it, with "
                   "the kernel and this message";
  return error;
}

Status mlir::kernel::runIsolated(std::function<void()> work,
                                 OnInterrupt onInterrupt) {
  static std::once_flag installed;
  std::call_once(installed, installHandlers);

  auto job = std::make_shared<Job>();
  job->work = std::move(work);
  sem_init(&job->ended, /*pshared=*/0, 0);
  job->signals.emplace([](int signal) {
    abandonJob({sigdescr_np(signal), " (SIG", sigabbrev_np(signal), ")"});
  });
  std::optional<pthread_t> thread = startThread(job);
  if (!thread)
    return makeError(ErrorKind::Input, "there is no memory to start a thread");
  while (!awaitBriefly(*job))
    if (Status status =
            onInterrupt == OnInterrupt::Leave ? checkInterrupt() : Status();
        status.failed()) {
      pthread_detach(*thread);
      return status;
    }
  job->signals.reset();
  if (job->reason[0])
    return makeInternalError(job->reason.data());
  pthread_join(*thread, nullptr);
  return {};
}

/// Makes whatever goes wrong from here on end this process, soon and silently.
static void confineChild(unsigned seconds) {
  constexpr rlim_t moreBytes = rlim_t(1) << 30;
  pthread_setspecific(jobKey, nullptr);
  for (int signal : crashSignals)
    std::signal(signal, SIG_DFL);
  std::signal(SIGALRM, SIG_DFL);
  close(STDERR_FILENO);
  auto limit = [](auto resource, rlim_t most) {
    rlimit both = {most, most};
    setrlimit(resource, &both);
  };
  if (size_t used = getMappedBytes())
    limit(RLIMIT_AS, used + moreBytes);
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_CPU, seconds);
  // A lock that another thread held at the fork is never released.
  alarm(60 + seconds);
}

std::optional<std::string>
mlir::kernel::runInChild(unsigned seconds,
                         llvm::function_ref<std::string()> work) {
  int file = memfd_create("kernelopt", MFD_CLOEXEC);
  if (file < 0)
    return std::nullopt;
  // The host may reap children itself, so the result says that it is whole.
  constexpr llvm::StringLiteral ending = "\nthe end";
  pid_t child = fork();
  if (child == 0) {
    confineChild(seconds);
    llvm::raw_fd_ostream(file, /*shouldClose=*/false) << work() << ending;
    _exit(0);
  }
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  auto contents = llvm::MemoryBuffer::getOpenFile(file, "", /*FileSize=*/-1);
  close(file);
  llvm::StringRef result = contents ? (*contents)->getBuffer() : "";
  return result.consume_back(ending) ? std::optional(result.str())
                                     : std::nullopt;
}
