//===- WidenNegations.cpp - The negative of -32768 is -32768 --------------===//
//
// ptxas computes `neg.s16` and `abs.s16` in 32 bits, and then takes the result
// to be a sign-extended 16-bit number. That is false for the lowest one, which
// becomes +32768 in whatever widens or shifts it. An explicit conversion from
// 32 bits makes ptxas wrap the result.
//
//===----------------------------------------------------------------------===//

#include "kernel/Workarounds/LLVMPasses.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

/// "neg" or "abs", and the operand; or no name if `instruction` is neither.
static std::pair<StringRef, Value *> matchNegation(Instruction &instruction) {
  Value *operand = nullptr;
  if (!instruction.getType()->isIntegerTy(16))
    return {};
  if (match(&instruction, m_Neg(m_Value(operand))))
    return {"neg", operand};
  if (match(&instruction, m_Intrinsic<Intrinsic::abs>(m_Value(operand))))
    return {"abs", operand};
  // An author's inline PTX has been split into single instructions.
  if (auto *call = dyn_cast<CallInst>(&instruction))
    if (auto *text = dyn_cast<InlineAsm>(call->getCalledOperand()))
      for (StringRef name : {"neg", "abs"})
        if (text->getAsmString().starts_with(name.str() + ".s16 "))
          return {name, call->getArgOperand(0)};
  return {};
}

PreservedAnalyses
mlir::kernel::WidenNegationsPass::run(Function &function,
                                      FunctionAnalysisManager &) {
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    auto [name, operand] = matchNegation(instruction);
    if (name.empty())
      continue;
    llvm::Type *type = instruction.getType();
    InlineAsm *wide =
        InlineAsm::get(llvm::FunctionType::get(type, type, /*isVarArg=*/false),
                       "{ .reg .b32 wide; cvt.s32.s16 wide, $1; " + name.str() +
                           ".s32 wide, wide; cvt.u16.u32 $0, wide; }",
                       "=h,h", /*hasSideEffects=*/false);
    ReplaceInstWithInst(&instruction, CallInst::Create(wide, operand));
  }
  return PreservedAnalyses::none();
}
