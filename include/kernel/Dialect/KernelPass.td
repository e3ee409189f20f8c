//===- KernelPass.td - A pass that states the stages which it takes -------===//

#ifndef KERNEL_PASS_TD
#define KERNEL_PASS_TD

include "mlir/Pass/PassBase.td"

// It takes kernels from stage `first` to stage `last`, and leaves each at least
// at `result`. The names are cases of `Stage`.
class KernelPass<string flag, string first, string last, string result = first>
    : PassBase<flag, "::mlir::kernel::KernelPass<::mlir::kernel::Stage::" # first #
                     ", ::mlir::kernel::Stage::" # last #
                     ", ::mlir::kernel::Stage::" # result # ">"> {
  let dependentDialects = ["::mlir::kernel::KernelDialect"];
}

def ArchitectureOption : Option<"architecture", "arch", "std::string", "\"\"",
    "The target; by default the module's, or sm_90a">;

#endif // KERNEL_PASS_TD
