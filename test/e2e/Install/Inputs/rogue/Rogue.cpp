//===- Rogue.cpp - A plugin with a dialect, and a pass with a bug ---------===//
//
// `--rogue=NAME` chooses which of its passes joins the pipelines, and where.
//
//===----------------------------------------------------------------------===//

#include "kernel/Dialect/KernelPass.h"
#include "kernel/Driver/Pipelines.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// `toy.twice` doubles its operand.
struct TwiceOp : Op<TwiceOp, OpTrait::OneOperand, OpTrait::OneResult> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TwiceOp)
  using Op::Op;
  static StringRef getOperationName() { return "toy.twice"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
};

struct ToyDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ToyDialect)
  explicit ToyDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<ToyDialect>()) {
    addOperations<TwiceOp>();
  }
  static StringRef getDialectNamespace() { return "toy"; }
};

LogicalResult lowerTwice(TwiceOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<arith::AddIOp>(op, op.getOperand(),
                                             op.getOperand());
  return success();
}

/// It uses a driver of MLIR's that the compiler itself does not.
struct LowerToy : PassWrapper<LowerToy, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToy)
  StringRef getArgument() const override { return "lower-toy"; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect>();
  }
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(lowerTwice);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};

struct DropMasks
    : PassWrapper<DropMasks, KernelPass<Stage::Source, Stage::Scheduled>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DropMasks)
  StringRef getArgument() const override { return "drop-masks"; }
  LogicalResult runOnKernel(FuncOp kernel) override {
    kernel.walk([](StoreOp store) { store.getMaskMutable().clear(); });
    return success();
  }
};

llvm::cl::opt<std::string> choice("rogue");

template <typename PassType>
void offer(StringRef name, Hook hook) {
  registerHook(hook, [name](OpPassManager &passes) {
    if (choice == name)
      passes.addPass(std::make_unique<PassType>());
  });
}
} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Rogue", "1.0", [] {
            PassRegistration<LowerToy>();
            PassRegistration<DropMasks>();
            offer<LowerToy>("lower-before-checks", Hook::BeforeChecks);
            offer<LowerToy>("lower-after-checks", Hook::AfterChecks);
            offer<DropMasks>("drop-before-checks", Hook::BeforeChecks);
            offer<DropMasks>("drop-after-checks", Hook::AfterChecks);
            offer<DropMasks>("drop-after-scheduling", Hook::AfterScheduling);
          }};
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Toy", "1.0",
          [](DialectRegistry *registry) { registry->insert<ToyDialect>(); }};
}
