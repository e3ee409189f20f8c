//===- DropCarried.cpp - Dropping what loops and branches carry in vain ---===//
//
// Triton's front end carries every variable that a loop or a branch assigns:
//
//   k = load(first); norm = 0
//   for ...:
//     k = load(next); sums += dot(q, k); norm += k * k
//   store(sums)
//
// Neither `k` nor `norm` need be carried, though `norm` uses itself. Without
// them the first load goes, and the second feeds only the matmul.
//
//===----------------------------------------------------------------------===//

#include "Preparation.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::kernel;

RegionBranchInverseSuccessorMapping
mlir::kernel::findIncoming(tt::FuncOp function) {
  RegionBranchInverseSuccessorMapping incoming;
  function.walk([&](RegionBranchOpInterface op) {
    RegionBranchInverseSuccessorMapping own;
    op.getSuccessorInputOperandMapping(own);
    incoming.insert_range(own);
  });
  return incoming;
}

/// The operands that `op` needs in order to run, whichever values it hands on.
static SmallVector<Value> getNeededOperands(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getConditionOp().getCondition()};
  SmallVector<Value> needed(op->getOperands());
  if (!isa<scf::IfOp>(op))
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::append_range(needed, block.getTerminator()->getOperands());
  return needed;
}

/// The values on which some effect of the function depends.
static SetVector<Value>
findLive(tt::FuncOp function,
         const RegionBranchInverseSuccessorMapping &incoming) {
  SetVector<Value> live;
  DenseSet<Operation *> running = {function};
  auto run = [&](Operation *op) {
    for (; running.insert(op).second; op = op->getParentOp())
      live.insert_range(getNeededOperands(op));
  };
  function.getBody().walk([&](Operation *op) {
    if (isa<scf::WhileOp>(op) ||
        !(isa<scf::ForOp, scf::IfOp, scf::YieldOp, scf::ConditionOp>(op) ||
          isDroppable(op)))
      run(op);
  });
  for (size_t i = 0; i < live.size(); ++i) {
    Value value = live[i];
    Operation *maker = value.getDefiningOp();
    run(maker ? maker : value.getParentBlock()->getParentOp());
    for (OpOperand *handed : incoming.lookup(value))
      live.insert(handed->get());
  }
  return live;
}

void mlir::kernel::dropCarriedValues(tt::FuncOp function) {
  SetVector<Value> live = findLive(function, findIncoming(function));
  OpBuilder builder = OpBuilder::atBlockBegin(&function.front());
  function.walk([&](RegionBranchOpInterface op) {
    SmallVector<Value> carried(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(carried, region.getArguments());
    for (Value value : carried)
      if (!live.contains(value) && !value.use_empty())
        value.replaceAllUsesWith(
            ub::PoisonOp::create(builder, value.getLoc(), value.getType()));
  });

  RewritePatternSet patterns(function.getContext());
  for (StringRef name :
       {scf::ForOp::getOperationName(), scf::IfOp::getOperationName(),
        scf::WhileOp::getOperationName()})
    populateRegionBranchOpInterfaceCanonicalizationPatterns(patterns, name);
  (void)applyPatternsGreedily(
      function, std::move(patterns),
      GreedyRewriteConfig()
          .enableFolding(false)
          .enableConstantCSE(false)
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled));
}
