//===- SkipQuadraticPasses.cpp - A back end whose time is linear ----------===//
//
// In LLVM 22, three passes of the NVPTX back end take time that is quadratic in
// the length of a block, and unrolled tiles make long ones. Nothing is lost
// without them: ptxas reduces strength by itself, and vector widths are
// settled.
//
//===----------------------------------------------------------------------===//

#include "kernel/Workarounds/LLVMPasses.h"

#include "llvm/Pass.h"
#include "llvm/PassInfo.h"

void mlir::kernel::SkipQuadraticPasses::add(llvm::Pass *pass) {
  const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
  if (info &&
      llvm::is_contained({"slsr", "nary-reassociate", "load-store-vectorizer"},
                         info->getPassArgument()))
    delete pass;
  else
    PassManager::add(pass);
}
