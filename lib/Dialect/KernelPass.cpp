//===- KernelPass.cpp - A pass that states the stages which it takes ------===//

#include "kernel/Dialect/KernelPass.h"

#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Lowered.h"
#include "kernel/Dialect/Target.h"

using namespace mlir;
using namespace mlir::kernel;

static LogicalResult refuseStage(FuncOp kernel, StringRef pass,
                                 const StageRule &rule) {
  Stage stage = getStage(kernel);
  std::string wanted = "'" + stringifyStage(rule.first).str() + "'";
  if (rule.last != rule.first)
    wanted += " to '" + stringifyStage(rule.last).str() + "'";
  InFlightDiagnostic error = report(
      kernel.getLoc(), Tag::Unsupported,
      "--" + pass + " takes stage " + wanted + ", but '" + kernel.getName() +
          "' is at stage '" + stringifyStage(stage) + "'" +
          (rule.first == Stage::Scheduled ? ", and has not been scheduled"
                                          : ""));
  error.attachNote() << (stage > rule.last ? "start from the kernel's source"
                         : rule.first == Stage::Normal
                             ? "run --kernel-normalize first"
                             : "run --kernel-schedule first");
  return error;
}

/// The first function of that dialect. Those of `tt` come before every stage,
/// and those of `llvm` after.
static FunctionOpInterface findFunction(ModuleOp module, StringRef dialect) {
  for (auto function : module.getOps<FunctionOpInterface>())
    if (function->getName().getDialectNamespace() == dialect)
      return function;
  return {};
}

static LogicalResult refuseFunction(FunctionOpInterface function,
                                    StringRef pass, StringRef state,
                                    StringRef remedy) {
  InFlightDiagnostic error =
      report(function.getLoc(), Tag::Unsupported,
             "--" + pass + " cannot take '" + function.getName() + "', which " +
                 state);
  error.attachNote() << remedy;
  return error;
}

static LogicalResult expectImported(ModuleOp module, StringRef pass) {
  FunctionOpInterface function = findFunction(module, "tt");
  return function ? refuseFunction(function, pass, "is still Triton's IR",
                                   "run --kernel-import-triton first")
                  : success();
}

static LogicalResult expectNotLowered(ModuleOp module, StringRef pass) {
  FunctionOpInterface function = findFunction(module, "llvm");
  return function ? refuseFunction(function, pass, "has been lowered",
                                   "start from the kernel's source")
                  : success();
}

LogicalResult mlir::kernel::expectLowered(ModuleOp module, StringRef pass) {
  FunctionOpInterface function = findFunction(module, "kernel");
  return function ? refuseFunction(function, pass, "has not been lowered",
                                   "run --kernel-lower first")
                  : expectImported(module, pass);
}

void StagedPass::runOnOperation() {
  ModuleOp module = getOperation();
  if (failed(expectImported(module, getArgument())) ||
      failed(expectNotLowered(module, getArgument())))
    return signalPassFailure();
  for (FuncOp kernel : module.getOps<FuncOp>()) {
    if (getStage(kernel) >= rule.first && getStage(kernel) <= rule.last)
      continue;
    (void)refuseStage(kernel, getArgument(), rule);
    return signalPassFailure();
  }
  if (failed(runOnModule(module)))
    return signalPassFailure();
  for (FuncOp kernel : module.getOps<FuncOp>())
    setStage(kernel, std::max(getStage(kernel), rule.result));
}

LogicalResult StagedPass::runOnModule(ModuleOp module) {
  bool isDone = true;
  for (FuncOp kernel : module.getOps<FuncOp>())
    isDone &= succeeded(runOnKernel(kernel));
  return success(isDone);
}

FailureOr<Architecture> StagedPass::getTarget(StringRef asked) {
  return resolveTarget(getOperation(), asked, "--" + getArgument());
}
