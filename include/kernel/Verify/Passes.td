//===- Passes.td - The re-check -------------------------------------------===//

#ifndef KERNEL_VERIFY_PASSES_TD
#define KERNEL_VERIFY_PASSES_TD

include "kernel/Dialect/KernelPass.td"

def VerifySchedulePass
    : KernelPass<"kernel-verify-schedule", "Scheduled", "Scheduled"> {
  let summary = "Re-check bounds, initialization, offsets, vectors and barriers";
  let description = [{
    It proves each access and view in bounds again, from the masks, requires and
    asserts that stand in the kernel, and each read of shared memory written. It
    has its own liveness and its own search for hazards. It shares with the passes
    that it checks the prover, and the effects that the ops declare.

    What it cannot prove is an error: `[out-of-bounds]`, `[uninitialized-read]`,
    `[overlap]`, `[misaligned-vector]` or `[missing-barrier]`. With `lenient`, a
    bound or a read is an error only if some launch breaks it. The pipelines ask for
    that where only their own passes have run since the first proof, so that the
    prover's budget cannot refuse a kernel that it has once accepted.

    Requires: stage `scheduled`.

    Ensures: nothing more; it changes nothing.
  }];
  let options = [
    Option<"lenient", "lenient", "bool", "false",
           "Let the first proof stand where a second finds no answer">,
  ];
}

#endif // KERNEL_VERIFY_PASSES_TD
