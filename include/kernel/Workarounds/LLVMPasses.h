//===- LLVMPasses.h - The workarounds that run on LLVM IR -----------------===//
//
// They come after LLVM's optimisations, which would undo them.
// docs/workarounds.md gives the versions on which each fault was seen.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_WORKAROUNDS_LLVMPASSES_H
#define KERNEL_WORKAROUNDS_LLVMPASSES_H

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/PassManager.h"

namespace mlir::kernel {

/// Makes each register that a `wgmma` in a loop reads as its A operand one that
/// the same iteration has written.
struct RenewWgmmaOperandsPass : llvm::PassInfoMixin<RenewWgmmaOperandsPass> {
  static llvm::StringRef name() { return "kernel-renew-wgmma-operands"; }
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

/// Makes the entry of a kernel that may start early wait for the kernel before
/// it, in a way that no load can be moved across.
struct AwaitPreviousKernelPass : llvm::PassInfoMixin<AwaitPreviousKernelPass> {
  static llvm::StringRef name() { return "kernel-await-previous-kernel"; }
  static llvm::PreservedAnalyses run(llvm::Function &entry,
                                     llvm::FunctionAnalysisManager &analyses);
};

/// Computes the negatives and absolute values of 16-bit integers in 32 bits.
struct WidenNegationsPass : llvm::PassInfoMixin<WidenNegationsPass> {
  static llvm::StringRef name() { return "kernel-widen-negations"; }
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

/// The back end's pass manager, without those of its passes whose time is
/// quadratic in a kernel's length.
struct SkipQuadraticPasses : llvm::legacy::PassManager {
  void add(llvm::Pass *pass) override;
};

} // namespace mlir::kernel

#endif // KERNEL_WORKAROUNDS_LLVMPASSES_H
