//===- HostCode.cpp - A kernel, compiled for the CPU ----------------------===//

#include "HostCode.h"

#include "Library.h"
#include "kernel/Dialect/PTX.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace kernelopt;
using namespace kernelopt::sim;
namespace orc = llvm::orc;

static Error makeJITError(const std::string &reason) {
  return makeError(ErrorKind::Device,
                   "the simulator cannot compile the kernel: " + reason);
}

static llvm::Expected<std::unique_ptr<orc::LLJIT>> createJIT() {
  static const bool missing = llvm::InitializeNativeTarget() ||
                              llvm::InitializeNativeTargetAsmPrinter();
  if (missing)
    return llvm::createStringError("LLVM has no back end for this processor");

  // The baseline processor gives the same bits on every host. Newer ones have,
  // for example, a conversion to bf16 that flushes subnormals.
  orc::JITTargetMachineBuilder target{
      llvm::Triple(llvm::sys::getProcessTriple())};
  target.setCodeGenOptLevel(llvm::CodeGenOptLevel::None)
      .setRelocationModel(llvm::Reloc::PIC_)
      .setCodeModel(llvm::CodeModel::Small);
  return orc::LLJITBuilder()
      .setJITTargetMachineBuilder(std::move(target))
      .setLinkProcessSymbolsByDefault(false)
      .setPlatformSetUp(orc::setUpInactivePlatform)
      .setObjectLinkingLayerCreator([](orc::ExecutionSession &session) {
        return std::make_unique<orc::ObjectLinkingLayer>(session);
      })
      .create();
}

static llvm::Error defineLibrary(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
  for (const auto &[name, address] : getLibrary())
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                          llvm::JITSymbolFlags::Callable};
  return jit.getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols)));
}

/// Without optimisation every value may get stack slots of its own: one for
/// each piece into which the back end cuts it, and as many for a copy.
static size_t boundStack(const llvm::Function &entry) {
  constexpr size_t forHooks = 128 << 10;
  constexpr size_t perPiece = 64;
  size_t bytes = forHooks;
  for (const llvm::Instruction &instruction : llvm::instructions(entry)) {
    llvm::Type *type = instruction.getType();
    auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    bytes += perPiece * (vector ? vector->getNumElements()
                                : std::max(1U, type->getNumContainedTypes()));
    if (const auto *alloca = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      if (auto size = alloca->getAllocationSize(entry.getDataLayout()))
        bytes += *size;
  }
  return bytes;
}

/// At an instruction that the fast selector does not know, the rest of its
/// block goes to the full one, whose time grows faster than the block's length.
static void shortenBlocks(llvm::Function &function) {
  constexpr unsigned longest = 64;
  for (llvm::BasicBlock &block : llvm::make_early_inc_range(function)) {
    unsigned length = 0;
    // From the end, so that each instruction moves once.
    for (auto next = block.end(); next != block.begin();) {
      if (llvm::isa<llvm::PHINode, llvm::AllocaInst>(*--next))
        break;
      if (++length % longest == 0) {
        block.splitBasicBlock(next);
        next = block.end();
      }
    }
  }
}

/// Gives each table a name that can be looked up, and that no function of the
/// library has. Returns the names and the sizes.
static std::vector<std::pair<std::string, size_t>>
exportTables(llvm::Module &module) {
  std::vector<std::pair<std::string, size_t>> tables;
  for (llvm::GlobalVariable &global : module.globals()) {
    global.setName("constant");
    if (global.getAddressSpace() != mlir::ptx::globalAddressSpace)
      continue;
    global.setLinkage(llvm::GlobalValue::ExternalLinkage);
    global.setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
    tables.emplace_back(
        global.getName(),
        module.getDataLayout().getTypeAllocSize(global.getValueType()));
  }
  return tables;
}

Result<HostCode> sim::compileForHost(mlir::ModuleOp module) {
  llvm::Expected<std::unique_ptr<orc::LLJIT>> created = createJIT();
  if (!created)
    return makeJITError(toString(created.takeError()));
  std::shared_ptr<orc::LLJIT> jit = std::move(*created);
  // A failed lookup says only that it failed; the session is told why.
  auto reasons = std::make_shared<std::string>();
  jit->getExecutionSession().setErrorReporter([reasons](llvm::Error error) {
    *reasons += toString(std::move(error)) + "; ";
  });

  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> translated =
      mlir::translateModuleToLLVMIR(module, *context, "kernel");
  if (!translated)
    return makeJITError("it has no translation to LLVM IR");
  translated->setDataLayout(jit->getDataLayout());
  translated->setTargetTriple(jit->getTargetTriple());
  llvm::Function &function = *translated->getFunction(entryName);
  function.setDoesNotThrow();
  shortenBlocks(function);

  HostCode code;
  code.owner = jit;
  code.stackBytes = boundStack(function);
  auto tables = exportTables(*translated);
  if (llvm::Error error = llvm::joinErrors(
          defineLibrary(*jit),
          jit->addIRModule({std::move(translated), std::move(context)})))
    return makeJITError(toString(std::move(error)));

  llvm::Expected<orc::ExecutorAddr> entry = jit->lookup(entryName);
  if (!entry)
    return makeJITError(*reasons + toString(entry.takeError()));
  code.entry = entry->toPtr<Entry>();
  for (const auto &[name, bytes] : tables) {
    llvm::Expected<orc::ExecutorAddr> table = jit->lookup(name);
    if (!table)
      return makeJITError(toString(table.takeError()));
    code.tables.emplace_back(table->toPtr<const std::byte *>(), bytes);
  }
  return code;
}
