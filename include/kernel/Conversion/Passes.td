//===- Passes.td - From tiles to one thread's instructions ----------------===//

#ifndef KERNEL_CONVERSION_PASSES_TD
#define KERNEL_CONVERSION_PASSES_TD

include "kernel/Dialect/KernelPass.td"

def LowerPass : KernelPass<"kernel-lower", "Scheduled", "Scheduled"> {
  let summary = "Rewrite scheduled kernels as the program of one thread";
  let description = [{
    Each access and assert is lowered as its `sched.plan` or `sched.exit` says. The
    simulator runs the result.

    Requires: stage `scheduled`. `kernel-opt` puts the re-check before it.

    Ensures: only the `llvm`, `nvvm` and `ptx` dialects are left.
  }];
  let options = [
    ArchitectureOption,
  ];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
                           "::mlir::NVVM::NVVMDialect",
                           "::mlir::ptx::PTXDialect"];
}

def InlinePTXPass : Pass<"kernel-inline-ptx", "::mlir::ModuleOp"> {
  let summary = "Rewrite the ptx dialect as LLVM instructions or inline PTX";
  let description = [{
    Requires: the result of `--kernel-lower`.

    Ensures: only the `llvm` and `nvvm` dialects are left.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // KERNEL_CONVERSION_PASSES_TD
