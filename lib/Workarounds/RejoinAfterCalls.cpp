//===- RejoinAfterCalls.cpp - A warp leaves a call as it entered ----------===//
//
// ptxas lets the lanes of a warp run apart in a function that may spin on an
// atomic, and those that return first need not wait for the others. Yet it
// sometimes takes the warp to be whole after the call, and shuffles at once.
// It does heed a `bar.warp.sync` whose mask it does not know.
//
//===----------------------------------------------------------------------===//

#include "kernel/Workarounds/LLVMPasses.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

llvm::PreservedAnalyses
mlir::kernel::RejoinAfterCallsPass::run(llvm::Function &entry,
                                        llvm::FunctionAnalysisManager &) {
  for (llvm::Instruction &instruction :
       llvm::make_early_inc_range(llvm::instructions(entry))) {
    auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    llvm::Function *callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || callee->isDeclaration())
      continue;
    llvm::IRBuilder<> builder(call);
    llvm::Value *lanes =
        builder.CreateIntrinsic(llvm::Intrinsic::nvvm_activemask, {});
    builder.SetInsertPoint(call->getNextNode());
    builder.CreateIntrinsic(llvm::Intrinsic::nvvm_bar_warp_sync, {lanes});
  }
  return llvm::PreservedAnalyses::none();
}
