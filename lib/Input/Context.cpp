//===- Context.cpp - The dialects that can be read ------------------------===//

#include "kernel/Input/Context.h"

#include "kernel/Dialect/PTX.h"
#include "kernel/Dialect/SchedOps.h"
#include "kernel/Triton/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;
using namespace mlir::kernel;

void mlir::kernel::registerDialects(DialectRegistry &registry) {
  registry.insert<KernelDialect, SchedDialect, arith::ArithDialect,
                  func::FuncDialect, math::MathDialect, memref::MemRefDialect,
                  scf::SCFDialect, ptx::PTXDialect, LLVM::LLVMDialect,
                  NVVM::NVVMDialect>();
  registerTritonDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

std::unique_ptr<MLIRContext> mlir::kernel::createContext() {
  DialectRegistry registry;
  registerDialects(registry);
  auto context =
      std::make_unique<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  return context;
}

OwningOpRef<ModuleOp> mlir::kernel::readLowered(StringRef code,
                                                MLIRContext &context) {
  // The parser of text needs a null after the end.
  return parseSourceString<ModuleOp>(code.str(), &context);
}
