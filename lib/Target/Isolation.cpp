//===- Isolation.cpp - Keeping a compile from harming its host ------------===//

#include "kernel/Target/Isolation.h"

#include "llvm/Support/ErrorHandling.h"

#include <csetjmp>
#include <cstdio>
#include <mutex>
#include <pthread.h>

using namespace kernelopt;

namespace {
struct Job {
  llvm::function_ref<void()> work;
  std::jmp_buf exit = {};
  Status status = {};
};
} // namespace

static thread_local Job *currentJob = nullptr;

static void abandonJob(void *, const char *reason, bool) {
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
