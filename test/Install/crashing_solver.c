//===- crashing_solver.c - Makes a compile fail for real, when preloaded --===//
//
// It takes the place of the first function of Z3 that the prover calls.
//
//===----------------------------------------------------------------------===//

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile kept;

void *Z3_mk_config(void) {
  const char *how = getenv("CRASH");
  if (!strcmp(how, "fault"))
    *(volatile int *)kept = 1;
  if (!strcmp(how, "heap")) {
    kept = malloc(8);
    free(kept);
    free(kept);
  }
  if (!strcmp(how, "kill"))
    raise(SIGKILL);
  if (!strcmp(how, "hang"))
    sleep(60);
  abort();
}
