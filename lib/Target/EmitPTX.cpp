//===- EmitPTX.cpp - From the LLVM and NVVM dialects to PTX ---------------===//

#include "kernel/Target/EmitPTX.h"

#include "Libdevice.h"
#include "Optimize.h"
#include "PTXVersion.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Hardware/Architecture.h"
#include "kernel/Workarounds/LLVMPasses.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace mlir;
using namespace mlir::kernel;

static std::unique_ptr<llvm::TargetMachine>
createMachine(const Architecture &architecture) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Addresses in shared memory then take one register. This copy of LLVM is
    // private, so its global options are ours to set.
    llvm::cl::getRegisteredOptions()
        .lookup("nvptx-short-ptr")
        ->addOccurrence(0, "", "true");
  });
  llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  llvm::TargetOptions options;
  // Only ops that carry `contract` are fused.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      llvm::TargetRegistry::lookupTarget(triple, error)
          ->createTargetMachine(
              triple, architecture.name,
              "+ptx" + std::to_string(architecture.ptxVersion), options,
              std::nullopt, std::nullopt, llvm::CodeGenOptLevel::Default));
}

/// Without a handler, LLVM ends the process at an error.
static void keepError(const llvm::DiagnosticInfo *diagnostic, void *errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

FailureOr<std::string>
mlir::kernel::emitPTX(ModuleOp module,
                      const kernelopt::ProgramDescription &program) {
  const Architecture &architecture = *Architecture::find(program.architecture);
  auto refuse = [&](const std::string &why) {
    return report(module.getLoc(), Tag::Unsupported,
                  "LLVM cannot compile this: " + why);
  };
  std::string errors;
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(keepError, &errors);
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, context, "kernelopt");
  if (!translated)
    return failure();
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(architecture);
  translated->setTargetTriple(machine->getTargetTriple());
  translated->setDataLayout(machine->createDataLayout());
  if (llvm::Error error = linkLibdevice(*translated, architecture))
    return refuse(llvm::toString(std::move(error)));
  if (llvm::Error error = optimize(*translated, *machine))
    return refuse(llvm::toString(std::move(error)));
  llvm::FunctionAnalysisManager analyses;
  for (const kernelopt::KernelDescription &kernel : program.kernels) {
    llvm::Function &entry = *translated->getFunction(kernel.entry);
    RenewWgmmaOperandsPass::run(entry, analyses);
    WidenNegationsPass::run(entry, analyses);
    if (kernel.startsEarly)
      AwaitPreviousKernelPass::run(entry, analyses);
  }

  SmallString<0> ptx;
  {
    llvm::raw_svector_ostream stream(ptx);
    SkipQuadraticPasses backEnd;
    if (machine->addPassesToEmitFile(backEnd, stream, nullptr,
                                     llvm::CodeGenFileType::AssemblyFile))
      return refuse("the back end cannot write PTX");
    backEnd.run(*translated);
  }
  if (!errors.empty())
    return refuse(errors);
  std::string text(ptx);
  declareLowestVersion(text, program);
  return text;
}
