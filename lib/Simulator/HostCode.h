//===- HostCode.h - A kernel, compiled for the CPU ------------------------===//

#ifndef KERNEL_SIMULATOR_HOSTCODE_H
#define KERNEL_SIMULATOR_HOSTCODE_H

#include "Hooks.h"

#include "mlir/IR/BuiltinOps.h"

namespace kernelopt::sim {

struct HostCode {
  Entry entry = nullptr;
  /// No thread's stack grows past this.
  size_t stackBytes = 0;
  /// The constant tables in global memory.
  std::vector<std::span<const std::byte>> tables;
  /// Keeps the code and the tables in memory.
  std::shared_ptr<void> owner;
};

/// Compiles the result of `instrument`, for compile time rather than speed.
Result<HostCode> compileForHost(mlir::ModuleOp module);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_HOSTCODE_H
