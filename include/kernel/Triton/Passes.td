//===- Passes.td - Importing Triton's IR ----------------------------------===//

#ifndef KERNEL_TRITON_PASSES_TD
#define KERNEL_TRITON_PASSES_TD

include "mlir/Pass/PassBase.td"

def ImportTritonPass : Pass<"kernel-import-triton", "::mlir::ModuleOp"> {
  let summary = "Turn each public `tt.func` into a kernel";
  let description = [{
    Inlines Triton's calls, lifts its branches to `scf`, and drops what Triton
    would never run. An option that is given here overrides the module's
    `kernel.triton` or `tt.version`. [Triton's IR](../triton-ir.md) has the rules.

    Requires: nothing. A module without a `tt.func` stays as it is.

    Ensures: no op of Triton's is left. Each kernel has its function's name and
    arguments, and every access through a pointer is `{guarded}`.
  }];
  let dependentDialects = ["::mlir::kernel::KernelDialect",
                           "::mlir::math::MathDialect"];
  let options = [
    Option<"version", "version", "std::string", "",
           "The release of Triton that wrote the IR">,
    Option<"warps", "num-warps", "int64_t", "4", "Warps in a block">,
    Option<"stages", "num-stages", "int64_t", "3",
           "Stages of a pipelined loop">,
    Option<"registers", "maxnreg", "int64_t", "255",
           "The most registers for each thread">,
    Option<"mayAlias", "may-alias", "bool", "false",
           "Written arguments may overlap others">,
    Option<"fuses", "fp-fusion", "bool", "true",
           "A multiply and an add may fuse">,
  ];
}

#endif // KERNEL_TRITON_PASSES_TD
