//===- Passes.td - From tiles to one thread's instructions ----------------===//

#ifndef KERNEL_CONVERSION_PASSES_TD
#define KERNEL_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerPass : Pass<"kernel-lower", "::mlir::ModuleOp"> {
  let summary = "Rewrite scheduled kernels as the program of one thread";
  let description = [{
    It decides nothing. The simulator runs its result.

    Requires: scheduled IR.

    Ensures: only the `llvm`, `nvvm` and `ptx` dialects are left.
  }];
  let options = [
    Option<"architecture", "arch", "std::string", "\"sm_90a\"", "The target">,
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
