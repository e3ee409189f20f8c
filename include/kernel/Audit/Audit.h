//===- Audit.h - Holding the compiler's beliefs to a concrete run ---------===//
//
// Code for the simulator may carry its kernel's checked IR and scheduled IR.
// Before each launch, a plain interpreter runs both on a copy of the arguments,
// and what the analyses say of each op is compared with what happens there.
// docs/simulator.md lists the beliefs.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_AUDIT_AUDIT_H
#define KERNEL_AUDIT_AUDIT_H

#include "kernel/Driver/Compile.h"

#include <mutex>

namespace mlir::kernel {

/// As `compile` for the simulator, which then audits each launch of the result.
FailureOr<Program> compileForAudit(ModuleOp module,
                                   const CompileOptions &options,
                                   SnapshotObserver observe = nullptr);

/// The audit of one loaded kernel. Several threads may use it at once.
class Audit {
public:
  /// Null if `lowered` was not compiled for an audit.
  static kernelopt::Result<std::unique_ptr<Audit>>
  load(ModuleOp lowered, const kernelopt::KernelDescription &kernel);
  ~Audit();

  /// Fails with `[false-belief]` if this launch refutes one. It changes none of
  /// the arguments. The parameters are those of `Kernel::run`.
  kernelopt::Status run(const kernelopt::Grid &grid,
                        std::span<const uint64_t> parameters);

private:
  explicit Audit(const kernelopt::KernelDescription &kernel);

  struct Subject;
  kernelopt::KernelDescription description;
  std::unique_ptr<MLIRContext> context;
  std::vector<std::unique_ptr<Subject>> subjects;
  std::mutex mutex;
};

} // namespace mlir::kernel

#endif // KERNEL_AUDIT_AUDIT_H
