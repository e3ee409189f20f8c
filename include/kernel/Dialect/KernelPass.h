//===- KernelPass.h - A pass that states the stages which it takes --------===//

#ifndef KERNEL_DIALECT_KERNELPASS_H
#define KERNEL_DIALECT_KERNELPASS_H

#include "kernel/Dialect/SchedOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::kernel {

struct StageRule {
  Stage first, last, result;
};

/// Refuses, by its own name, a module with a kernel at any other stage than it
/// takes. It never runs another pass to get there.
class StagedPass : public OperationPass<ModuleOp> {
public:
  const StageRule &getRule() const { return rule; }

protected:
  StagedPass(TypeID id, StageRule rule) : OperationPass(id), rule(rule) {}

  /// By default it runs on each kernel, and goes on after one that fails.
  virtual LogicalResult runOnModule(ModuleOp module);
  virtual LogicalResult runOnKernel(FuncOp kernel) { return success(); }

  /// The module's target, which must be `asked` unless that is empty.
  FailureOr<Architecture> getTarget(StringRef asked = "");

private:
  void runOnOperation() final;

  StageRule rule;
};

/// The base that KernelPass.td names.
template <Stage First, Stage Last, Stage Result = First>
class KernelPass : public StagedPass {
protected:
  explicit KernelPass(TypeID id) : StagedPass(id, {First, Last, Result}) {}
};

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_KERNELPASS_H
