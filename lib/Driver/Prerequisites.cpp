//===- Prerequisites.cpp - Completing a list of passes --------------------===//
//
// No pass runs another. But `kernel-opt FILE --kernel-place-barriers` should
// work on source, so the tool adds the passes that are missing, and says which.
//
//===----------------------------------------------------------------------===//

#include "kernel/Driver/Pipelines.h"

#include "kernel/Triton/Passes.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::kernel;

/// The pass that every kernel at `stage` needs next.
static StringRef getNextPass(Stage stage) {
  switch (stage) {
  case Stage::Source:
    return "kernel-normalize";
  case Stage::Normal:
  case Stage::Selected:
    return "kernel-assign-layouts";
  case Stage::Distributed:
    return "kernel-expand-collectives";
  default:
    return "kernel-allocate-shared";
  }
}

static Stage getResult(StringRef flag) {
  OpPassManager one(ModuleOp::getOperationName());
  (void)parsePassPipeline(flag, one);
  return static_cast<StagedPass &>(*one.begin()).getRule().result;
}

/// The `{arch=...}` of the first pass that names a target, or nothing.
static std::string findTargetOption(ArrayRef<std::string> passes) {
  for (StringRef pass : passes)
    if (StringRef name = pass.split("{arch=sm_").second.take_until([](char c) {
          return c == ' ' || c == '}';
        });
        !name.empty())
      return ("{arch=sm_" + name + "}").str();
  return "";
}

LogicalResult mlir::kernel::addPrerequisites(
    OpPassManager &passes, ModuleOp module,
    function_ref<void(StringRef, StringRef)> announce) {
  Stage stage = Stage::Scheduled;
  for (FuncOp kernel : module.getOps<FuncOp>())
    stage = std::min(stage, getStage(kernel));
  bool needsImport = llvm::any_of(
      module.getOps(), [](Operation &op) { return isTritonKernel(&op); });
  if (needsImport || module.getOps<FuncOp>().empty())
    stage = Stage::Source;
  SmallVector<std::string> given, completed;
  for (Pass &pass : passes.getPasses()) {
    llvm::raw_string_ostream text(given.emplace_back());
    pass.printAsTextualPipeline(text);
  }

  StringRef last;
  for (auto [pass, text] : llvm::zip(passes.getPasses(), given)) {
    StringRef flag = pass.getArgument();
    auto add = [&](StringRef needed) {
      announce(needed, flag);
      completed.push_back(needed.str() + (needed == "kernel-allocate-shared"
                                              ? findTargetOption(given)
                                              : ""));
    };
    needsImport &= flag != "kernel-import-triton";
    if (auto *staged = dynamic_cast<StagedPass *>(&pass)) {
      if (std::exchange(needsImport, false))
        add("kernel-import-triton");
      // A whole schedule is never made up.
      const StageRule &rule = staged->getRule();
      while (stage < rule.first && rule.first < Stage::Scheduled) {
        add(getNextPass(stage));
        stage = getResult(getNextPass(stage));
      }
      if (flag == "kernel-lower" && stage == Stage::Scheduled &&
          last != "kernel-verify-schedule")
        add("kernel-verify-schedule");
      stage = std::max(stage, rule.result);
    }
    completed.push_back(text);
    last = flag;
  }
  if (completed.size() == given.size())
    return success();
  passes.clear();
  return parsePassPipeline(llvm::join(completed, ","), passes);
}
