//===- Simplify.cpp - Folding, merging and dropping ops -------------------===//

#include "Normalization.h"
#include "kernel/Analysis/TripCounts.h"
#include "kernel/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "kernel/Transforms/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

/// Upstream folds x / x to 1 and rounds floats its own way, so only the ops
/// whose meaning the dialect shares with it are folded.
static bool foldsAlike(Operation *op) {
  return isa<KernelDialect>(op->getDialect()) ||
         isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::AndIOp,
             arith::OrIOp, arith::XOrIOp, arith::CmpIOp, arith::SelectOp,
             arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op);
}

/// To the prover, a table that is folded from another has nothing to do with
/// it.
static bool isTable(Value value) {
  DenseIntElementsAttr entries;
  return matchPattern(value, m_Constant(&entries)) && !entries.isSplat();
}

static void fold(Operation *op, RewriterBase &rewriter) {
  APInt condition;
  if (auto branch = dyn_cast<scf::IfOp>(op);
      branch &&
      matchPattern(branch.getCondition(), m_ConstantInt(&condition))) {
    Block *taken = condition.isOne() ? branch.thenBlock() : branch.elseBlock();
    if (!taken)
      return rewriter.eraseOp(op);
    Operation *yield = taken->getTerminator();
    rewriter.inlineBlockBefore(taken, op);
    rewriter.replaceOp(op, yield->getOperands());
    return rewriter.eraseOp(yield);
  }
  if (auto loop = dyn_cast<scf::ForOp>(op); loop && getTripCount(loop) == 1) {
    SmallVector<Value> first = {loop.getLowerBound()};
    llvm::append_range(first, loop.getInitArgs());
    Operation *yield = loop.getBody()->getTerminator();
    rewriter.inlineBlockBefore(loop.getBody(), op, first);
    rewriter.replaceOp(op, yield->getOperands());
    return rewriter.eraseOp(yield);
  }
  if (isa<RequireOp, AssertOp>(op) && matchPattern(op->getOperand(0), m_One()))
    return rewriter.eraseOp(op);
  if (auto access = dyn_cast<AccessOp>(op);
      access && access.getMask() && matchPattern(access.getMask(), m_One()))
    access.getMaskMutable().clear();
  SmallVector<Value> results;
  rewriter.setInsertionPoint(op);
  if (op->getNumResults() == 1 && foldsAlike(op) &&
      llvm::none_of(op->getOperands(), isTable) &&
      succeeded(rewriter.tryFold(op, results)) && !results.empty())
    rewriter.replaceOp(op, results);
}

void mlir::kernel::eraseUnusedOps(FuncOp kernel) {
  kernel.getBody().walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (isOpTriviallyDead(op) && !contains<scf::WhileOp>(op))
          op->erase();
      });
}

void mlir::kernel::eraseUnusedArithmetic(FuncOp kernel) {
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op->use_empty() && op->getNumResults() && !op->getNumRegions() &&
        !isa<ViewOp>(op) && isMemoryEffectFree(op))
      op->erase();
  });
}

/// Upstream's CSE also erases any loop that only reads and whose results are
/// unused, though it may never end. So each `while` holds a barrier meanwhile.
static void mergeRepeats(FuncOp kernel, RewriterBase &rewriter) {
  SmallVector<BarrierOp> anchors;
  kernel.walk([&](scf::ConditionOp test) {
    OpBuilder builder(test);
    anchors.push_back(BarrierOp::create(builder, test.getLoc()));
  });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  for (BarrierOp anchor : anchors)
    anchor.erase();
}

namespace {
struct Simplify : kernel::impl::SimplifyPassBase<Simplify> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    IRRewriter rewriter(&getContext());
    kernel.getBody().walk([&](Operation *op) { fold(op, rewriter); });
    mergeRepeats(kernel, rewriter);
    eraseUnusedOps(kernel);
    return success();
  }
};
} // namespace
