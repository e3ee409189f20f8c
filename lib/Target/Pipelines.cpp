//===- Pipelines.cpp - The dialects and the orders of passes --------------===//

#include "kernel/Target/Pipelines.h"

#include "kernel/Conversion/Passes.h"
#include "kernel/Schedule/Passes.h"
#include "kernel/Triton/Passes.h"
#include "kernel/Verify/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::kernel;

void mlir::kernel::registerDialects(DialectRegistry &registry) {
  registry.insert<KernelDialect, arith::ArithDialect, func::FuncDialect,
                  math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                  ptx::PTXDialect, LLVM::LLVMDialect, NVVM::NVVMDialect>();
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

void mlir::kernel::buildCheckPipeline(OpPassManager &passes,
                                      const CompileOptions &options) {
  passes.addPass(createImportTritonPass());
  passes.addPass(createNormalizePass());
  passes.addPass(createCheckBoundsPass(
      {.unproved = options.unproved, .optimistic = options.optimistic}));
  passes.addPass(createCheckInitializationPass());
}

void mlir::kernel::buildSchedulingPasses(OpPassManager &passes,
                                         const CompileOptions &options) {
  passes.addPass(createSimplifyPass());
  passes.addPass(createCheckClusterRacesPass());
  passes.addPass(createStageDotsPass({.architecture = options.architecture}));
  passes.addPass(createPipelinePass(
      {.architecture = options.architecture, .remarks = options.remarks}));
  passes.addPass(createAssignLayoutsPass());
  passes.addPass(createExpandCollectivesPass());
  passes.addPass(createVectorizePass());
  passes.addPass(createAllocateSharedPass({.architecture = options.architecture,
                                           .forceReuse = options.forceReuse,
                                           .remarks = options.remarks}));
  passes.addPass(createOrderAsyncPass());
  passes.addPass(createPlaceBarriersPass({.remarks = options.remarks}));
  passes.addPass(createVerifySchedulePass());
}

void mlir::kernel::buildSchedulePipeline(OpPassManager &passes,
                                         const CompileOptions &options) {
  buildCheckPipeline(passes, options);
  buildSchedulingPasses(passes, options);
}

void mlir::kernel::buildToNVVMPipeline(OpPassManager &passes,
                                       const CompileOptions &options) {
  buildSchedulePipeline(passes, options);
  passes.addPass(createLowerPass({.architecture = options.architecture}));
  passes.addPass(createInlinePTXPass());
}

namespace {
struct CheckFlags : PassPipelineOptions<CheckFlags> {
  Option<Unproved> unproved{
      *this, "unproved",
      llvm::cl::desc("What becomes of an access that cannot be proved"),
      llvm::cl::init(Unproved::Error),
      llvm::cl::values(
          clEnumValN(Unproved::Error, "error", "It is refused"),
          clEnumValN(Unproved::Guard, "guard", "It is checked on the device"))};
  Option<bool> optimistic{
      *this, "optimistic",
      llvm::cl::desc(
          "Replace guards by launch checks where those can settle them")};

  CompileOptions get() const {
    CompileOptions options;
    options.unproved = unproved;
    options.optimistic = optimistic;
    return options;
  }
};

struct ScheduleFlags : CheckFlags {
  Option<std::string> architecture{
      *this, "arch", llvm::cl::desc("The target"),
      llvm::cl::init(CompileOptions().architecture)};
  Option<bool> forceReuse{
      *this, "force-reuse",
      llvm::cl::desc(
          "Use the least shared memory, whatever barriers that costs")};
  Option<bool> remarks{
      *this, "remarks",
      llvm::cl::desc("Remark on copies, buffers and barriers")};

  CompileOptions get() const {
    CompileOptions options = CheckFlags::get();
    options.architecture = architecture;
    options.forceReuse = forceReuse;
    options.remarks = remarks;
    return options;
  }
};
} // namespace

template <typename Flags>
static void registerPipeline(StringRef flag, StringRef summary,
                             void (*build)(OpPassManager &,
                                           const CompileOptions &)) {
  PassPipelineRegistration<Flags>(
      flag, summary, [build](OpPassManager &passes, const Flags &flags) {
        build(passes, flags.get());
      });
}

void mlir::kernel::registerPassesAndPipelines() {
  registerTritonPasses();
  registerChecksPasses();
  registerSchedulePasses();
  registerVerifyPasses();
  registerConversionPasses();
  registerCanonicalizerPass();
  registerCSEPass();
  registerPipeline<CheckFlags>("kernel-check", "The safety checks",
                               buildCheckPipeline);
  registerPipeline<ScheduleFlags>(
      "kernel-schedule",
      "The checks, then layouts, scratch, offsets and barriers",
      buildSchedulePipeline);
  registerPipeline<ScheduleFlags>("kernel-to-nvvm",
                                  "The whole way to the LLVM and NVVM dialects",
                                  buildToNVVMPipeline);
}
