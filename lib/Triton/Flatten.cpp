//===- Flatten.cpp - Lifting branches and inlining calls ------------------===//

#include "Preparation.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Dialect/TileBuilder.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::kernel;

/// Lifting joins paths through a flag and a switch on it, which becomes a chain
/// of branches here.
static void expandSwitch(scf::IndexSwitchOp op) {
  Value flag = op.getArg();
  if (auto widened = flag.getDefiningOp<arith::IndexCastUIOp>())
    flag = widened.getIn();
  TileBuilder builder(op);
  if (flag.getType().isIndex())
    flag = arith::IndexCastOp::create(builder, builder.getI64Type(), flag);
  Region rest;
  rest.takeBody(op.getDefaultRegion());
  for (unsigned i = op.getNumCases(); i-- > 0;) {
    auto *block = new Block;
    builder.setInsertionPointToStart(block);
    Value matches =
        builder.compare(arith::CmpIPredicate::eq, flag, op.getCases()[i]);
    auto branch = scf::IfOp::create(builder, op.getResultTypes(), matches);
    branch.getThenRegion().takeBody(op.getCaseRegions()[i]);
    branch.getElseRegion().takeBody(rest);
    scf::YieldOp::create(builder, branch.getResults());
    rest.push_back(block);
  }
  Operation *yield = rest.front().getTerminator();
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         rest.front().getOperations());
  op.replaceAllUsesWith(yield->getOperands());
  yield->erase();
  op.erase();
}

static LogicalResult liftBranches(tt::FuncOp function) {
  // Each block may become a level of nesting, and upstream takes quadratic
  // time.
  constexpr size_t mostBlocks = 1024;
  IRRewriter rewriter(function.getContext());
  (void)eraseUnreachableBlocks(rewriter, function.getBody());
  SmallVector<Region *> regions;
  function.walk([&](Region *region) {
    if (!region->empty() && !region->hasOneBlock())
      regions.push_back(region);
  });
  ControlFlowToSCFTransformation transformation;
  for (Region *region : regions) {
    if (!llvm::hasNItemsOrLess(*region, mostBlocks))
      return report(region->getLoc(), Tag::Limit,
                    "a function has more than " + Twine(mostBlocks) +
                        " blocks");
    DominanceInfo dominance;
    if (failed(transformCFGToSCF(*region, transformation, dominance)))
      return failure();
    if (!region->hasOneBlock())
      return report(region->getLoc(), Tag::Unsupported,
                    "these branches cannot be made structured");
  }
  function.walk(expandSwitch);
  return success();
}

/// Whether `op` is in a region that runs for each element on its own.
static bool isPerElement(Operation *op) {
  while ((op = op->getParentOp()))
    if (isa<tt::ReduceOp, tt::ScanOp, tt::MapOp>(op))
      return true;
  return false;
}

/// Makes `op` take effect only where `condition` holds. Arithmetic is total, so
/// it may run everywhere.
static LogicalResult predicate(Operation *op, Value condition) {
  TileBuilder builder(op);
  if (auto load = dyn_cast<tt::LoadOp>(op);
      load && tt::isPointers(load.getPointer().getType())) {
    load.getMaskMutable().assign(builder.both(
        builder.spread(condition, load.getType()), load.getMask()));
  } else if (auto assertion = dyn_cast<tt::AssertOp>(op)) {
    assertion.getConditionMutable().assign(builder.apply<arith::OrIOp>(
        assertion.getCondition(), builder.negate(condition)));
  } else if (isa<LoopLikeOpInterface>(op) ||
             !(isMemoryEffectFree(op) ||
               isa<tt::ExternOp, tt::InlineAsmOp>(op))) {
    return report(op->getLoc(), Tag::Unsupported,
                  "'" + op->getName().getStringRef() +
                      "' cannot stand in a branch that each element takes on "
                      "its own");
  }
  return success();
}

/// Runs both arms, and selects the results.
static LogicalResult convertToSelects(scf::IfOp branch) {
  TileBuilder builder(branch);
  Value taken = branch.getCondition();
  for (Region *arm : branch.getRegions()) {
    if (arm->empty())
      continue;
    Value condition =
        arm == &branch.getThenRegion() ? taken : builder.negate(taken);
    for (Operation &op :
         llvm::make_early_inc_range(arm->front().without_terminator())) {
      op.moveBefore(branch);
      if (failed(predicate(&op, condition)))
        return failure();
    }
  }
  for (auto [i, result] : llvm::enumerate(branch.getResults()))
    result.replaceAllUsesWith(arith::SelectOp::create(
        builder, taken, branch.thenYield().getOperand(i),
        branch.elseYield().getOperand(i)));
  branch.erase();
  return success();
}

namespace {
/// Works from the callees up, so that each is folded once, before it is copied.
class Flattener {
public:
  explicit Flattener(ModuleOp module) : symbols(module) {}
  LogicalResult flatten(tt::FuncOp function);

private:
  LogicalResult inlineCall(tt::CallOp call);

  SymbolTable symbols;
  SetVector<Operation *> open;
  DenseSet<Operation *> done;
  int64_t copiedOps = 0;
};
} // namespace

static LogicalResult refuseNesting(Location location) {
  return report(location, Tag::Limit,
                "regions and calls nest more than " + Twine(limits::nesting) +
                    " deep");
}

LogicalResult Flattener::inlineCall(tt::CallOp call) {
  auto callee = symbols.lookup<tt::FuncOp>(call.getCallee());
  if (!callee ||
      !llvm::equal(callee.getArgumentTypes(), call.getOperandTypes()) ||
      !llvm::equal(callee.getResultTypes(), call.getResultTypes()))
    return call.emitOpError() << "names no 'tt.func' of its type";
  if (open.contains(callee))
    return report(call.getLoc(), Tag::Limit,
                  "'" + call.getCallee() +
                      "' calls itself, so it cannot be inlined; use a loop");
  if (open.size() > limits::nesting)
    return refuseNesting(call.getLoc());
  if (failed(flatten(callee)))
    return failure();

  OpBuilder builder(call);
  IRMapping values;
  values.map(callee.getArguments(), call.getOperands());
  auto calledFromHere = [&](Location location) {
    return isa<UnknownLoc>(location) ? call.getLoc()
           : isa<UnknownLoc>(call.getLoc())
               ? location
               : Location(CallSiteLoc::get(location, call.getLoc()));
  };
  for (Operation &op : callee.front().without_terminator())
    builder.clone(op, values)->walk([&](Operation *clone) {
      clone->setLoc(calledFromHere(clone->getLoc()));
      ++copiedOps;
    });
  // An op is copied again at each level of calls.
  constexpr int64_t mostCopies = 8 * limits::ops;
  if (copiedOps > mostCopies)
    return report(call.getLoc(), Tag::Limit,
                  "there are more than " + Twine(limits::ops) +
                      " ops once calls are inlined; use a loop");
  for (auto [result, returned] :
       llvm::zip(call.getResults(), callee.front().back().getOperands()))
    result.replaceAllUsesWith(values.lookup(returned));
  call.erase();
  return success();
}

static LogicalResult checkNesting(Operation *op, int64_t depth) {
  if (depth > limits::nesting)
    return refuseNesting(op->getLoc());
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      if (failed(checkNesting(&inner, depth + 1)))
        return failure();
  return success();
}

LogicalResult Flattener::flatten(tt::FuncOp function) {
  if (!done.insert(function).second)
    return success();
  open.insert(function);
  if (failed(liftBranches(function)))
    return failure();
  if (!isa<tt::ReturnOp>(function.front().back()))
    return report(function.getLoc(), Tag::Unsupported,
                  "a function must end in a 'tt.return'");
  SmallVector<tt::CallOp> calls;
  function.walk([&](tt::CallOp call) { calls.push_back(call); });
  for (tt::CallOp call : calls)
    if (failed(inlineCall(call)))
      return failure();
  open.pop_back();
  if (failed(checkNesting(function, 0)))
    return failure();
  foldFunction(function);
  return failure(function
                     .walk([](scf::IfOp branch) -> WalkResult {
                       return isPerElement(branch) ? convertToSelects(branch)
                                                   : success();
                     })
                     .wasInterrupted());
}

LogicalResult mlir::kernel::flattenFunctions(ModuleOp module) {
  Flattener flattener(module);
  for (tt::FuncOp function : module.getOps<tt::FuncOp>()) {
    if (!function.isPublic())
      continue;
    if (failed(flattener.flatten(function)))
      return failure();
    dropCarriedValues(function);
    foldFunction(function);
  }
  return success();
}
