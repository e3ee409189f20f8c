//===- Compile.cpp - From source to what a device loads -------------------===//

#include "kernel/Driver/Compile.h"

#include "kernel/Conversion/CheckAccesses.h"
#include "kernel/Conversion/Passes.h"
#include "kernel/Dialect/Target.h"
#include "kernel/Report/Report.h"
#include "kernel/Target/Describe.h"
#include "kernel/Target/EmitPTX.h"
#include "kernel/Triton/Passes.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace mlir::kernel;

/// Erases every kernel but the one called `name`, unless that is empty.
static LogicalResult selectKernel(ModuleOp module, StringRef name) {
  SmallVector<FunctionOpInterface> kernels;
  for (auto function : module.getOps<FunctionOpInterface>())
    if (isa<FuncOp>(function) || isTritonKernel(function))
      kernels.push_back(function);
  if (kernels.empty())
    return emitError(module.getLoc(), "there is no kernel.func to compile");
  if (name.empty())
    return success();
  auto isChosen = [&](auto kernel) { return kernel.getName() == name; };
  if (llvm::none_of(kernels, isChosen)) {
    InFlightDiagnostic error = emitError(UnknownLoc::get(module.getContext()))
                               << "there is no kernel '" << name
                               << "'; the choices are ";
    llvm::interleaveComma(kernels, error,
                          [&](auto kernel) { error << kernel.getName(); });
    return error;
  }
  for (FunctionOpInterface kernel : kernels)
    if (!isChosen(kernel))
      kernel.erase();
  return success();
}

/// Runs the passes that `build` adds, and verifies once at their end.
static LogicalResult runStage(ModuleOp module, Snapshot stage,
                              SnapshotObserver observe,
                              function_ref<void(OpPassManager &)> build) {
  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  build(passes);
  if (failed(passes.run(module)) || failed(verify(module)))
    return failure();
  if (observe)
    observe(stage, module);
  return success();
}

static LogicalResult schedule(ModuleOp module, const CompileOptions &options,
                              SnapshotObserver observe) {
  if (options.asIs) {
    for (Operation &op : module.getOps())
      if (auto kernel = dyn_cast<FuncOp>(op);
          kernel ? !isScheduled(kernel) : isTritonKernel(&op))
        return emitError(op.getLoc(),
                         "only scheduled IR can run as it is; "
                         "kernel-opt --kernel-schedule writes that");
    return success();
  }
  return success(succeeded(runStage(module, Snapshot::Checked, observe,
                                    [&](OpPassManager &passes) {
                                      buildCheckPipeline(passes, options);
                                    })) &&
                 succeeded(runStage(module, Snapshot::Scheduled, observe,
                                    [&](OpPassManager &passes) {
                                      buildSchedulingPasses(passes, options);
                                    })));
}

FailureOr<Summary> mlir::kernel::lower(ModuleOp module,
                                       const CompileOptions &options,
                                       SnapshotObserver observe) {
  FailureOr<Architecture> target =
      resolveTarget(module, options.architecture, "the compiler");
  if (failed(target) || failed(selectKernel(module, options.kernel)))
    return failure();
  if (options.sharedBytes < 0)
    return emitError(UnknownLoc::get(module.getContext()),
                     "the limit on shared memory cannot be negative");
  if (options.sharedBytes > 0)
    limitSharedMemory(module, options.sharedBytes);
  if (failed(schedule(module, options, observe)))
    return failure();

  Summary summary = {{target->name.str(), {}},
                     writeReport(module, target->name)};
  SmallVector<CheckPlan, 1> plans;
  for (FuncOp kernel : module.getOps<FuncOp>()) {
    FailureOr<kernelopt::KernelDescription> description =
        describe(kernel, *target);
    if (failed(description))
      return failure();
    if (options.check)
      plans.push_back(planChecks(kernel, *options.check, *description));
    summary.description.kernels.push_back(std::move(*description));
  }
  if (failed(runStage(
          module, Snapshot::Lowered, observe, [&](OpPassManager &passes) {
            passes.addPass(
                createLowerPass({.architecture = options.architecture}));
          })))
    return failure();
  for (auto [plan, description] : llvm::zip(plans, summary.description.kernels))
    if (failed(checkAccesses(module, plan, *target, description)))
      return failure();
  return summary;
}

FailureOr<Program> mlir::kernel::compile(ModuleOp module,
                                         const CompileOptions &options,
                                         CodeKind kind,
                                         SnapshotObserver observe) {
  if (options.asIs && kind == CodeKind::PTX)
    return emitError(UnknownLoc::get(module.getContext()),
                     "only the simulator runs IR without its checks");
  FailureOr<Summary> summary = lower(module, options, observe);
  if (failed(summary))
    return failure();
  Program program = {std::move(*summary), {}};
  if (kind == CodeKind::Lowered) {
    llvm::raw_string_ostream stream(program.code);
    if (failed(writeBytecodeToFile(module, stream)))
      return failure();
    return program;
  }

  if (failed(runStage(module, Snapshot::NVVM, observe, buildPTXPasses)))
    return failure();
  FailureOr<std::string> ptx = emitPTX(module, program.description);
  if (failed(ptx))
    return failure();
  program.code = kernelopt::embedDescription(program.description, *ptx);
  return program;
}
