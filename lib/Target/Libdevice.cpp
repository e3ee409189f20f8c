//===- Libdevice.cpp - NVIDIA's mathematical functions --------------------===//

#include "Libdevice.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

// The bitcode is part of the library, so that compiling needs no CUDA toolkit.
asm(".pushsection .rodata.libdevice, \"a\"\n"
    ".balign 16\n"
    "libdeviceBegin: .incbin \"" KERNEL_LIBDEVICE "\"\n"
    "libdeviceEnd:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char libdeviceBegin[],
    libdeviceEnd[];

static bool isMissing(const Function &function) {
  return function.isDeclaration() && !function.use_empty() &&
         function.getName().starts_with("__nv_");
}

/// Libdevice asks how it is being compiled, by calling `__nvvm_reflect`. LLVM's
/// own answers would choose approximate square roots.
static void answerReflection(Module &module, unsigned capability) {
  Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect)
    return;
  for (User *user : make_early_inc_range(reflect->users())) {
    auto *call = cast<CallInst>(user);
    StringRef question;
    if (!getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(),
                               question))
      continue;
    unsigned answer = StringSwitch<unsigned>(question)
                          .Case("__CUDA_ARCH", capability * 10)
                          .Case("__CUDA_PREC_SQRT", 1)
                          .Case("__CUDA_PREC_DIV", 1)
                          .Default(0);
    call->replaceAllUsesWith(ConstantInt::get(call->getType(), answer));
    call->eraseFromParent();
  }
}

static void makePrivate(Module &module, const StringSet<> &linked) {
  for (StringRef name : linked.keys()) {
    GlobalValue *value = module.getNamedValue(name);
    if (value && !value->isDeclaration())
      value->setLinkage(GlobalValue::InternalLinkage);
  }
}

Error mlir::kernel::linkLibdevice(Module &module,
                                  const Architecture &architecture) {
  if (none_of(module, isMissing))
    return Error::success();
  StringRef bitcode(libdeviceBegin, libdeviceEnd - libdeviceBegin);
  Expected<std::unique_ptr<Module>> library =
      getLazyBitcodeModule({bitcode, "libdevice"}, module.getContext());
  if (!library)
    return library.takeError();
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded,
                          makePrivate))
    return createStringError("libdevice cannot be linked");
  if (auto missing = find_if(module, isMissing); missing != module.end())
    return createStringError("libdevice has no " + missing->getName());
  answerReflection(module, architecture.capability);
  return Error::success();
}
