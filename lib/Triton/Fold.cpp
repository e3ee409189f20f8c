//===- Fold.cpp - Folding, merging and dropping the ops of Triton's IR ----===//

#include "Preparation.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::kernel;

/// Upstream folds division, shifts and floats by another meaning than the
/// dialect's. It converts a constant only where that is exact.
static bool foldsAlike(Operation *op) {
  if (isa<arith::SIToFPOp, arith::UIToFPOp, arith::ExtFOp, arith::TruncFOp>(op))
    return matchPattern(op->getOperand(0), m_Constant());
  return isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::AndIOp,
             arith::OrIOp, arith::XOrIOp, arith::CmpIOp, arith::SelectOp,
             arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::BitcastOp>(
      op);
}

/// What an op that only moves elements, or casts to the same type, folds to.
static Value foldShape(Operation *op, RewriterBase &rewriter) {
  if (!isa<tt::SplatOp, tt::BroadcastOp, tt::ExpandDimsOp, tt::ReshapeOp,
           tt::BitcastOp, arith::BitcastOp>(op))
    return {};
  Value source = op->getOperand(0);
  Type type = op->getResult(0).getType();
  if (source.getType() == type)
    return source;
  Attribute constant;
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (isa<tt::BitcastOp, arith::BitcastOp>(op) || !tensor ||
      !tensor.hasStaticShape() || !matchPattern(source, m_Constant(&constant)))
    return {};
  if (auto uniform = dyn_cast<SplatElementsAttr>(constant))
    constant = uniform.getSplatValue<Attribute>();
  if (!isa<IntegerAttr, FloatAttr>(constant))
    return {};
  return arith::ConstantOp::create(rewriter, op->getLoc(),
                                   DenseElementsAttr::get(tensor, constant));
}

static void foldBranch(scf::IfOp branch, RewriterBase &rewriter) {
  APInt condition;
  if (!matchPattern(branch.getCondition(), m_ConstantInt(&condition)))
    return;
  Block *taken = condition.isOne() ? branch.thenBlock() : branch.elseBlock();
  if (!taken)
    return rewriter.eraseOp(branch);
  Operation *yield = taken->getTerminator();
  rewriter.inlineBlockBefore(taken, branch);
  rewriter.replaceOp(branch, yield->getOperands());
  rewriter.eraseOp(yield);
}

static void fold(Operation *op, RewriterBase &rewriter) {
  // An assumption is a hint, and none is trusted.
  if (op->getName().getStringRef() == "llvm.intr.assume" ||
      (isa<tt::AssertOp>(op) && matchPattern(op->getOperand(0), m_One())))
    return rewriter.eraseOp(op);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return foldBranch(branch, rewriter);
  rewriter.setInsertionPoint(op);
  SmallVector<Value> results;
  if (Value folded = foldShape(op, rewriter))
    rewriter.replaceOp(op, folded);
  else if (foldsAlike(op) && succeeded(rewriter.tryFold(op, results)) &&
           !results.empty())
    rewriter.replaceOp(op, results);
}

bool mlir::kernel::isDroppable(Operation *op) {
  if (auto load = dyn_cast<tt::LoadOp>(op))
    return !load.getIsVolatile().value_or(false);
  if (auto call = dyn_cast<tt::ExternOp>(op))
    return call.getPure();
  if (auto assembly = dyn_cast<tt::InlineAsmOp>(op))
    return assembly.getPure();
  return isa<tt::DescriptorLoadOp, tt::DescriptorGatherOp>(op) ||
         isMemoryEffectFree(op);
}

void mlir::kernel::foldFunction(tt::FuncOp function) {
  auto dropDead = [&] {
    function.getBody().walk<WalkOrder::PostOrder, ReverseIterator>(
        [](Operation *op) {
          if (op->use_empty() && !op->hasTrait<OpTrait::IsTerminator>() &&
              isDroppable(op))
            op->erase();
        });
  };
  IRRewriter rewriter(function.getContext());
  dropDead();
  function.getBody().walk([&](Operation *op) { fold(op, rewriter); });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  dropDead();
}
