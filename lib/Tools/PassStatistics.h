//===- PassStatistics.h - The counters, pass by pass ----------------------===//

#ifndef KERNEL_LIB_TOOLS_PASSSTATISTICS_H
#define KERNEL_LIB_TOOLS_PASSSTATISTICS_H

#include "mlir/Pass/PassManager.h"
#include "llvm/Support/CommandLine.h"

namespace mlir::kernel {

/// `--mlir-pass-statistics`. MLIR's own are compiled out of its archives, so
/// this takes their flags, and prints kernel/Dialect/Statistics.h's counters.
class PassStatisticsFlags {
public:
  /// MLIR's flags of the pass manager must have been registered.
  PassStatisticsFlags();

  /// If the flags ask for it, `passes` prints its statistics when it dies.
  void apply(PassManager &passes) const;

private:
  llvm::cl::opt<bool> isWanted;
  llvm::cl::opt<PassDisplayMode> display;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TOOLS_PASSSTATISTICS_H
