//===- SimplifyCombiners.cpp - Combiners as arithmetic on scalars ---------===//
//
// A combiner runs in each thread on its own values, so it can neither hold a
// tile nor end the block. A small tile therefore becomes one scalar for each of
// its elements. An assert becomes one more input, which says whether every
// combination that went into a value has passed it:
//
//   %sum = reduce %x { assert %fits; yield %a + %b }
//
//   %sum, %ok = reduce %x, true { yield %a + %b, %okA & %okB & %fits }
//   assert %ok
//
//===----------------------------------------------------------------------===//

#include "Normalization.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Dialect/Parts.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
class Unroller {
public:
  /// Leaves in place whatever it cannot unroll, for `checkCombiners` to refuse.
  void run(Block &combiner) {
    tiles.clear();
    for (Operation &op : llvm::make_early_inc_range(combiner))
      if (canUnroll(&op) && (budget -= getCost(&op)) >= 0)
        unroll(&op);
  }

private:
  using Elements = SmallVector<Value>;

  static constexpr int64_t largestTile = 64;

  /// The most ops that unrolling `op` can make.
  static int64_t getCost(Operation *op) {
    int64_t ops = 0;
    op->walk([&](Operation *) { ++ops; });
    return ops * largestTile;
  }

  bool canUnroll(Operation *op) const {
    auto isSmall = [](Type type) {
      return isData(type) && !isIrregular(type) &&
             getElementCount(type) <= largestTile;
    };
    if (isa<ReduceOp>(op))
      for (Operation &inner : op->getRegion(0).getOps())
        if (!isScalarArithmetic(&inner))
          return false;
    return (isElementwise(op) ||
            isa<arith::ConstantOp, IotaOp, SplatOp, ReshapeOp, BroadcastOp,
                TransposeOp, ReduceOp, AssertOp>(op)) &&
           (llvm::any_of(op->getOperandTypes(), isTile) ||
            llvm::any_of(op->getResultTypes(), isTile)) &&
           llvm::all_of(op->getResultTypes(), isSmall) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             return !isTile(operand.getType()) || tiles.contains(operand);
           });
  }

  Value get(Value value, size_t element) const {
    return isTile(value.getType()) ? tiles.at(value)[element] : value;
  }

  Elements getAll(ValueRange values, size_t element) const {
    return llvm::map_to_vector(values,
                               [&](Value x) { return get(x, element); });
  }

  Elements reduceLine(ReduceOp op, int64_t line, TileBuilder &builder) const {
    ArrayRef<int64_t> shape = getTileShape(op.getOperand(0).getType());
    int64_t length = shape[op.getAxis()];
    int64_t pitch =
        ShapedType::getNumElements(shape.drop_front(op.getAxis() + 1));
    int64_t first = line / pitch * pitch * length + line % pitch;
    Elements totals = getAll(op.getInputs(), first);
    for (int64_t i = 1; i < length; ++i)
      totals = buildCombination(builder, op, totals,
                                getAll(op.getInputs(), first + i * pitch));
    return totals;
  }

  /// One element of each result.
  Elements compute(Operation *op, uint32_t element,
                   TileBuilder &builder) const {
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      return {arith::ConstantOp::create(
          builder, cast<DenseElementsAttr>(constant.getValue())
                       .getValues<TypedAttr>()[element])};
    if (isa<IotaOp>(op))
      return {
          builder.constant(getElementTypeOrSelf(op->getResult(0)), element)};
    if (isa<SplatOp>(op))
      return {op->getOperand(0)};
    if (isa<ReshapeOp, BroadcastOp, TransposeOp>(op))
      return {get(op->getOperand(0), getOperandElements(op)(element))};
    if (auto reduce = dyn_cast<ReduceOp>(op))
      return reduceLine(reduce, element, builder);
    Operation *clone = builder.clone(*op);
    clone->setOperands(getAll(op->getOperands(), element));
    for (Value result : clone->getResults())
      result.setType(getElementTypeOrSelf(result));
    return clone->getResults();
  }

  void unroll(Operation *op) {
    TileBuilder builder(op);
    Value whole = isa<AssertOp>(op) ? op->getOperand(0) : op->getResult(0);
    for (int64_t element : llvm::seq(getElementCount(whole.getType()))) {
      Elements scalars = compute(op, element, builder);
      for (auto [result, scalar] : llvm::zip(op->getResults(), scalars)) {
        if (isTile(result.getType()))
          tiles[result].push_back(scalar);
        else
          result.replaceAllUsesWith(scalar);
      }
    }
    if (isa<AssertOp>(op))
      op->erase();
  }

  DenseMap<Value, Elements> tiles;
  int64_t budget = limits::ops;
};
} // namespace

static void eraseUnused(Block &combiner) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(combiner)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

static void hoistAsserts(Operation *collective, Block &combiner) {
  auto asserts = llvm::to_vector(combiner.getOps<AssertOp>());
  // One on a tile from outside stays, and is refused.
  llvm::erase_if(asserts, [](AssertOp each) {
    return isTile(each.getCondition().getType());
  });
  if (asserts.empty())
    return;
  TileBuilder builder(collective);
  OperationState state(collective->getLoc(), collective->getName(),
                       collective->getOperands(), collective->getResultTypes(),
                       collective->getAttrs());
  Value allTrue =
      builder.constant(getBooleansLike(state.operands.front().getType()), 1);
  for (AssertOp assertion : asserts) {
    TileBuilder inside(combiner.getTerminator());
    Type i1 = inside.getI1Type();
    Value left =
        combiner.insertArgument(state.operands.size(), i1, assertion.getLoc());
    Value right = combiner.addArgument(i1, assertion.getLoc());
    cast<YieldOp>(combiner.back())
        .getValuesMutable()
        .append(
            inside.both(inside.both(left, right), assertion.getCondition()));
    state.addOperands(allTrue);
    state.addTypes(getBooleansLike(state.types.front()));
  }
  state.addRegion()->takeBody(collective->getRegion(0));
  ResultRange results = builder.OpBuilder::create(state)->getResults();
  for (auto [assertion, verdict] :
       llvm::zip(asserts, results.take_back(asserts.size()))) {
    assertion->moveBefore(collective);
    assertion.getConditionMutable().assign(verdict);
  }
  collective->replaceAllUsesWith(results.drop_back(asserts.size()));
  collective->erase();
}

LogicalResult mlir::kernel::simplifyCombiners(FuncOp kernel) {
  Unroller unroller;
  kernel.walk([&](Operation *op) {
    if (!isa<ReduceOp, ScanOp>(op) || op->getRegion(0).empty() ||
        isa<ReduceOp, ScanOp>(op->getParentOp()))
      return;
    Block &combiner = op->getRegion(0).front();
    eraseUnused(combiner);
    unroller.run(combiner);
    eraseUnused(combiner);
    hoistAsserts(op, combiner);
  });
  return checkCombiners(kernel);
}
