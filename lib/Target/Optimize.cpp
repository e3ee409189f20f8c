//===- Optimize.cpp - LLVM's middle end, for one thread's program ---------===//
//
// Lowered code is in SSA form but for the counts of rings, with its tiles
// unrolled and its accesses vectorised, and ptxas optimises it again. Most of
// -O3 would find nothing to do, so this is only what removes redundancy between
// the lowered ops.
//
//===----------------------------------------------------------------------===//

#include "Optimize.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

/// Prunes the branches that reflection settled, and inlines libdevice.
static constexpr StringLiteral inlining =
    "function(sroa,instsimplify,simplifycfg),always-inline,globaldce,";

static constexpr StringLiteral straightLine =
    "sroa,nvvm-intr-range,early-cse,instcombine<no-verify-fixpoint>,"
    "simplifycfg";

/// Only loops that stay small are unrolled; ptxas decides about the others.
static constexpr StringLiteral loops =
    ",reassociate,loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion),"
    "loop-unroll<O3;no-partial;no-peeling;no-runtime;no-upperbound>,"
    "early-cse,correlated-propagation,instcombine<no-verify-fixpoint>,"
    "simplifycfg,adce";

static bool hasLoop(const Function &function) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  if (!function.isDeclaration())
    FindFunctionBackedges(function, backEdges);
  return !backEdges.empty();
}

Error mlir::kernel::optimize(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loopAnalyses;
  FunctionAnalysisManager functionAnalyses;
  CGSCCAnalysisManager callGraphAnalyses;
  llvm::ModuleAnalysisManager moduleAnalyses;
  PassBuilder builder(&machine);
  builder.registerLoopAnalyses(loopAnalyses);
  builder.registerFunctionAnalyses(functionAnalyses);
  builder.registerCGSCCAnalyses(callGraphAnalyses);
  builder.registerModuleAnalyses(moduleAnalyses);
  builder.crossRegisterProxies(loopAnalyses, functionAnalyses,
                               callGraphAnalyses, moduleAnalyses);

  bool hasCallees = any_of(module, [](const Function &function) {
    return function.hasLocalLinkage();
  });
  std::string pipeline =
      (Twine(hasCallees ? inlining : StringLiteral("")) + "function(" +
       straightLine + (any_of(module, hasLoop) ? loops : StringLiteral("")) +
       ")")
          .str();
  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  passes.run(module, moduleAnalyses);
  return Error::success();
}
