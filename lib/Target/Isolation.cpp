//===- Isolation.cpp - Keeping a compile from harming its host ------------===//

#include "kernel/Target/Isolation.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace kernelopt;

namespace {
struct Job {
  llvm::function_ref<void()> work;
  std::jmp_buf exit = {};
  Status status = {};
};
} // namespace

static thread_local Job *currentJob = nullptr;

static bool isChild = false;

static void abandonJob(void *, const char *reason, bool) {
  if (isChild)
    _exit(1);
  if (!currentJob) {
    std::fprintf(stderr, "error: LLVM failed: %s\n", reason);
    return;
  }
  currentJob->status = makeError(
      ErrorKind::Input, std::string("LLVM cannot compile this: ") + reason, {},
      "unsupported");
  std::longjmp(currentJob->exit, 1);
}

static void *runJob(void *job) {
  currentJob = static_cast<Job *>(job);
  if (setjmp(currentJob->exit) == 0)
    currentJob->work();
  return nullptr;
}

Status mlir::kernel::runIsolated(llvm::function_ref<void()> work) {
  static std::once_flag installed;
  std::call_once(installed,
                 [] { llvm::install_fatal_error_handler(abandonJob); });

  // Only the pages that are touched cost memory. Where address space itself is
  // rationed, a smaller stack has to do.
  Job job = {work};
  for (size_t bytes = size_t(2) << 30; bytes >= size_t(8) << 20; bytes /= 16) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes);
    pthread_t thread = {};
    int failure = pthread_create(&thread, &attributes, runJob, &job);
    pthread_attr_destroy(&attributes);
    if (!failure) {
      pthread_join(thread, nullptr);
      return std::move(job.status);
    }
  }
  return makeError(ErrorKind::Input, "cannot start a thread");
}

/// Makes whatever goes wrong from here on end this process, soon and silently.
static void confineChild(unsigned seconds) {
  constexpr rlim_t moreBytes = rlim_t(1) << 30;
  isChild = true;
  for (int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM})
    std::signal(signal, SIG_DFL);
  close(STDERR_FILENO);
  auto limit = [](auto resource, rlim_t most) {
    rlimit both = {most, most};
    setrlimit(resource, &both);
  };
  if (rlim_t pages = 0; std::ifstream("/proc/self/statm") >> pages)
    limit(RLIMIT_AS, pages * getpagesize() + moreBytes);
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
