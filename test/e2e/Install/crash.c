//===- crash.c - Makes a compile fail for real, when preloaded ------------===//
//
// In a program whose name holds $CRASH_IN, the thousandth allocation of any
// thread but the first does what $CRASH says. Or else the next aligned one
// fails: C++ checks those, where MLIR uses some of malloc's unchecked.
//
//===----------------------------------------------------------------------===//

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

static void *volatile nowhere;
static __thread int isExhausted __attribute__((tls_model("initial-exec")));

void *aligned_alloc(size_t alignment, size_t bytes) {
  if (!isExhausted)
    return __libc_memalign(alignment, bytes);
  isExhausted = 0;
  return NULL;
}

void *malloc(size_t bytes) {
  static __thread int calls __attribute__((tls_model("initial-exec")));
  if (++calls != 1000 || gettid() == getpid())
    return __libc_malloc(bytes);
  const char *how = getenv("CRASH"), *where = getenv("CRASH_IN");
  if (!how || !where || !strstr(program_invocation_short_name, where))
    return __libc_malloc(bytes);

  if (!strcmp(how, "fault"))
    *(volatile int *)nowhere = 1;
  if (!strcmp(how, "heap")) {
    void *volatile twice = __libc_malloc(8);
    free(twice);
    free(twice);
  }
  if (!strcmp(how, "kill"))
    raise(SIGKILL);
  if (!strcmp(how, "hang"))
    sleep(60);
  isExhausted = 1;
  return __libc_malloc(bytes);
}
