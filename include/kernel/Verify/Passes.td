//===- Passes.td - The independent re-check -------------------------------===//

#ifndef KERNEL_VERIFY_PASSES_TD
#define KERNEL_VERIFY_PASSES_TD

include "mlir/Pass/PassBase.td"

def VerifySchedulePass : Pass<"kernel-verify-schedule", "::mlir::ModuleOp"> {
  let summary = "Re-check offsets, vectors and barriers from scratch";
  let description = [{
    It has its own liveness and its own search for hazards, and shares with the
    passes that it checks only what is known of indices. It reports
    `[overlap]`, `[misaligned-vector]` and `[missing-barrier]`.

    Requires: scheduled IR.

    Ensures: nothing more; it changes nothing.
  }];
}

#endif // KERNEL_VERIFY_PASSES_TD
