//===- KeepLoadsTogether.cpp - Issuing masked loads before their uses -----===//
//
// A thread has seven predicate registers. Where the masks of its loads need as
// many, and a later store needs them again, ptxas shortens their lives: it
// sinks some of the loads below the arithmetic on the others, and the thread
// then waits for memory several times over. It moves no load past a `pmevent`,
// which only a profiler can observe, so one ends each such run of loads.
//
//===----------------------------------------------------------------------===//

#include "kernel/Dialect/Lowered.h"
#include "kernel/Dialect/PTX.h"
#include "kernel/Workarounds/Passes.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_KEEPLOADSTOGETHERPASS
#include "kernel/Workarounds/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;

constexpr unsigned predicateRegisters = 7;

/// Loads whose results take more registers are left alone.
constexpr int64_t mostRegisters = 128;

/// Results past this many registers might spill, if all were live at once. Such
/// loads are only kept from sinking past the next store or barrier.
static int64_t countSpareRegisters(Operation *op) {
  constexpr int64_t registerFile = 65536, perThread = 255, fewest = 64;
  auto function = op->getParentOfType<LLVM::LLVMFuncOp>();
  auto threads = function->getAttrOfType<DenseI32ArrayAttr>(
      NVVM::NVVMDialect::getReqntidAttrName());
  if (!threads || function->hasAttr(NVVM::NVVMDialect::getMaxnregAttrName()))
    return fewest;
  return std::max(fewest, std::min(perThread, registerFile / threads[0]) / 2);
}

static bool readsGlobal(ptx::LoadOp load) {
  return cast<LLVM::LLVMPointerType>(load.getAddress().getType())
             .getAddressSpace() == ptx::globalAddressSpace;
}

/// `end` is the first op after `loads` that has an effect.
static void endRun(ArrayRef<ptx::LoadOp> loads, Operation *end) {
  DenseSet<Value> predicates;
  int64_t registers = 0;
  for (ptx::LoadOp load : loads) {
    if (load.getPredicate())
      predicates.insert(load.getPredicate());
    auto vector = dyn_cast<VectorType>(load.getType());
    registers += vector ? vector.getNumElements() : 1;
  }
  if (predicates.size() < predicateRegisters || registers > mostRegisters)
    return;
  Operation *last = loads.back();
  OpBuilder builder(registers > countSpareRegisters(end) ? end
                                                         : last->getNextNode());
  Value events = LLVM::ConstantOp::create(builder, last->getLoc(),
                                          builder.getI16Type(), 1);
  LLVM::CallIntrinsicOp::create(
      builder, last->getLoc(), builder.getStringAttr("llvm.nvvm.pm.event.mask"),
      events);
}

static void keepLoadsTogether(Block &block) {
  SmallVector<ptx::LoadOp> run;
  for (Operation &op : block) {
    auto load = dyn_cast<ptx::LoadOp>(op);
    if (load && readsGlobal(load))
      run.push_back(load);
    // The lowering calls intrinsics and libdevice only to compute.
    else if (op.hasTrait<OpTrait::IsTerminator>() ||
             !(isMemoryEffectFree(&op) ||
               isa<LLVM::CallOp, LLVM::CallIntrinsicOp>(op)))
      endRun(std::exchange(run, {}), &op);
  }
}

namespace {
struct KeepLoadsTogether
    : kernel::impl::KeepLoadsTogetherPassBase<KeepLoadsTogether> {
  void runOnOperation() override {
    if (failed(kernel::expectLowered(getOperation(), getArgument())))
      return signalPassFailure();
    getOperation().walk([](Block *block) { keepLoadsTogether(*block); });
  }
};
} // namespace
