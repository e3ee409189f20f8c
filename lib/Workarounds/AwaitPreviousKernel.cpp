//===- AwaitPreviousKernel.cpp - A wait that no load can pass -------------===//
//
// `griddepcontrol.wait` does not order `ld.global.nc`: LLVM may move such a
// load above it, and ptxas does. Neither moves a load above a branch that might
// keep it from running, so each is shown one that it cannot see through.
//
//===----------------------------------------------------------------------===//

#include "kernel/Workarounds/LLVMPasses.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"

/// For ptxas, a loop that repeats on the rare tick when the clock reads zero.
/// For LLVM, a result that might be false.
constexpr llvm::StringLiteral instructions =
    "{ .reg .pred repeats; .reg .b32 ticks; again: griddepcontrol.wait; "
    "mov.u32 ticks, %clock; setp.eq.u32 repeats, ticks, 0; "
    "@repeats bra.uni again; setp.eq.u32 $0, 0, 0; }";

llvm::PreservedAnalyses
mlir::kernel::AwaitPreviousKernelPass::run(llvm::Function &entry,
                                           llvm::FunctionAnalysisManager &) {
  llvm::BasicBlock &head = entry.getEntryBlock();
  llvm::BasicBlock *body =
      head.splitBasicBlock(head.getFirstNonPHIOrDbgOrAlloca());
  head.getTerminator()->eraseFromParent();
  auto *exit = llvm::BasicBlock::Create(entry.getContext(), "", &entry);
  llvm::IRBuilder<>(exit).CreateRetVoid();

  llvm::IRBuilder<> builder(&head);
  llvm::CallInst *wait = builder.CreateCall(llvm::InlineAsm::get(
      llvm::FunctionType::get(builder.getInt1Ty(), /*isVarArg=*/false),
      instructions, "=b,~{memory}", /*hasSideEffects=*/true));
  wait->setConvergent();
  builder.CreateCondBr(wait, body, exit);
  return llvm::PreservedAnalyses::none();
}
