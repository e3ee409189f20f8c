//===- IsolationTest.cpp - Real crashes, and the host's handlers ----------===//

#include "kernel/Isolation/Isolation.h"

#include "llvm/Support/ErrorHandling.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cassert>
#include <csignal>
#include <sys/mman.h>
#include <sys/resource.h>
#include <thread>

using mlir::kernel::runIsolated;

static void *volatile sink;

static char *mapForbiddenPage() {
  return static_cast<char *>(
      mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void touch(volatile char *address) { *address = 1; }

static void recurse(size_t depth) {
  sink = __builtin_alloca(256 << 10);
  if (sink)
    recurse(depth + 1);
  sink = nullptr;
}

static void expectCrash(const char *reason, void (*work)()) {
  kernelopt::Status status = runIsolated(work);
  ASSERT_TRUE(status.failed()) << reason;
  const kernelopt::Error &error = status.getError();
  EXPECT_EQ(error.tag, "internal");
  EXPECT_NE(error.message.find(reason), std::string::npos) << error.message;
  EXPECT_NE(error.message.find("please report"), std::string::npos);
  bool ran = false;
  EXPECT_TRUE(!runIsolated([&] { ran = true; }).failed() && ran);
}

TEST(Isolation, EveryKindOfCrashIsAnError) {
  expectCrash("SIGSEGV", [] { touch(mapForbiddenPage()); });
  expectCrash("SIGABRT", [] { std::abort(); });
  expectCrash("(SIG", [] { __builtin_trap(); });
  expectCrash("`sink == mapForbiddenPage()` failed at IsolationTest.cpp:",
              [] { assert(sink == mapForbiddenPage()); });
  expectCrash("LLVM failed: no", [] { llvm::report_fatal_error("no"); });
  if constexpr (!LLVM_ADDRESS_SANITIZER_BUILD) {
    expectCrash("out of memory", [] { sink = operator new(size_t(1) << 60); });
    expectCrash("SIGSEGV", [] { recurse(0); });
  }
}

using Action = struct sigaction;
static std::atomic<int> repairs, relays;

/// As a JVM does, it makes the fault good and carries on.
static void repair(int, siginfo_t *info, void *) {
  mprotect(info->si_addr, 1, PROT_WRITE);
  ++repairs;
}

static Action setHandler(void (*handler)(int, siginfo_t *, void *)) {
  Action action = {}, last = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &last);
  return last;
}

static void faultOnAnotherThread() {
  std::thread(touch, mapForbiddenPage()).join();
}

TEST(Isolation, TheHostKeepsTheFaultsOfItsOwnThreads) {
  Action original = setHandler(repair);
  repairs = 0;
  expectCrash("SIGSEGV", [] {
    faultOnAnotherThread();
    touch(mapForbiddenPage());
  });
  EXPECT_EQ(repairs, 1);
  Action last = {};
  sigaction(SIGSEGV, &original, &last);
  EXPECT_EQ(last.sa_sigaction, repair);
}

TEST(Isolation, AHandlerThatIsChainedOnMeanwhileStays) {
  Action original = setHandler(repair);
  static Action below;
  repairs = 0;
  ASSERT_FALSE(runIsolated([] {
                 below =
                     setHandler([](int signal, siginfo_t *info, void *context) {
                       ++relays;
                       below.sa_sigaction(signal, info, context);
                     });
               }).failed());
  ASSERT_FALSE(runIsolated(faultOnAnotherThread).failed());
  faultOnAnotherThread();
  EXPECT_EQ(relays, 2);
  EXPECT_EQ(repairs, 2);
  sigaction(SIGSEGV, &original, nullptr);
}

TEST(Isolation, AFaultOfTheHostStillEndsIt) {
  auto fault = [] {
    rlimit none = {};
    setrlimit(RLIMIT_CORE, &none);
    std::signal(SIGSEGV, SIG_DFL);
    std::ignore = runIsolated(faultOnAnotherThread);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(fault(), testing::KilledBySignal(SIGSEGV), "");
}
