//===- Inspection.h - Flags for looking inside a compile ------------------===//

#ifndef KERNEL_LIB_TOOLS_INSPECTION_H
#define KERNEL_LIB_TOOLS_INSPECTION_H

#include "Tool.h"

namespace mlir::kernel {

/// The flags that `kernel-opt` and `kernel-compile` share.
class InspectionFlags {
public:
  /// Runs `body`, and shows of it what the flags ask for.
  Exit watch(function_ref<Exit()> body) const;

private:
  llvm::cl::opt<bool> explain{
      "kernel-explain",
      llvm::cl::desc(
          "Print each goal of the prover, its facts and its answer")};
  llvm::cl::opt<std::string> smtFolder{
      "dump-smt", llvm::cl::desc("Write each query of the prover as SMT-LIB"),
      llvm::cl::value_desc("folder")};
  llvm::cl::opt<bool> statistics{
      "kernel-statistics",
      llvm::cl::desc("Print the counters, such as the budgets that ran out")};
  /// LLVM's archives lack this flag, but have all that `LDBG` needs.
  llvm::cl::list<std::string> debugTypes{
      "debug-only", llvm::cl::CommaSeparated,
      llvm::cl::desc("Print the reasoning of: layouts, pipeliner, barriers, "
                     "collisions, launch-bounds, block-races"),
      llvm::cl::value_desc("name,...")};
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TOOLS_INSPECTION_H
