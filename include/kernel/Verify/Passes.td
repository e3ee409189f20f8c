//===- Passes.td - The independent re-check -------------------------------===//

#ifndef KERNEL_VERIFY_PASSES_TD
#define KERNEL_VERIFY_PASSES_TD

include "mlir/Pass/PassBase.td"

def VerifySchedulePass : Pass<"kernel-verify-schedule", "::mlir::ModuleOp"> {
  let summary = "Re-check offsets, vectors and barriers from scratch";
  let description = [{
    It shares only the prover with the passes that it checks. It reports
    `[overlap]`, `[misaligned-vector]` and `[missing-barrier]`.

    Requires: scheduled IR.

    Ensures: nothing more; it changes nothing.
  }];
}

#endif // KERNEL_VERIFY_PASSES_TD
