//===- Combiners.cpp - What a reduction or a scan combines with -----------===//

#include "kernel/Dialect/Combiners.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::kernel;

std::optional<CombineKind> mlir::kernel::getCombineKind(Operation *collective) {
  if (auto reduce = dyn_cast<ReduceOp>(collective))
    return reduce.getKind();
  return cast<ScanOp>(collective).getKind();
}

unsigned mlir::kernel::getAxis(Operation *collective) {
  if (auto reduce = dyn_cast<ReduceOp>(collective))
    return reduce.getAxis();
  return cast<ScanOp>(collective).getAxis();
}

static arith::AtomicRMWKind getUpstreamKind(CombineKind kind, bool isFloat) {
  using enum arith::AtomicRMWKind;
  switch (kind) {
  case CombineKind::Add:
    return isFloat ? addf : addi;
  case CombineKind::Mul:
    return isFloat ? mulf : muli;
  case CombineKind::Max:
    return isFloat ? maximumf : maxs;
  case CombineKind::Min:
    return isFloat ? minimumf : mins;
  case CombineKind::UMax:
    return maxu;
  case CombineKind::UMin:
    return minu;
  case CombineKind::MaxNum:
    return maxnumf;
  case CombineKind::MinNum:
    return minnumf;
  case CombineKind::And:
    return andi;
  case CombineKind::Or:
    return ori;
  case CombineKind::Xor:
    return xori;
  }
  llvm_unreachable("every kind has an op");
}

TypedAttr mlir::kernel::getIdentity(CombineKind kind, Type element) {
  OpBuilder builder(element.getContext());
  return arith::getIdentityValueAttr(
      getUpstreamKind(kind, isa<FloatType>(element)), element, builder,
      builder.getUnknownLoc(),
      /*useOnlyFiniteValue=*/isa<Float8E4M3FNType>(element));
}

SmallVector<Value> mlir::kernel::buildCombination(TileBuilder &builder,
                                                  Operation *collective,
                                                  ValueRange left,
                                                  ValueRange right) {
  Type like = left[0].getType();
  if (std::optional<CombineKind> kind = getCombineKind(collective))
    return {arith::getReductionOp(
        getUpstreamKind(*kind, isa<FloatType>(getElementTypeOrSelf(like))),
        builder, builder.getLoc(), left[0], right[0])};

  Block &body = collective->getRegion(0).front();
  IRMapping values;
  values.map(body.getArguments().take_front(left.size()), left);
  values.map(body.getArguments().take_back(right.size()), right);
  auto get = [&](Value value) {
    return builder.spread(values.lookupOrDefault(value), like);
  };
  for (Operation &op : body.without_terminator()) {
    SmallVector<Value> operands = llvm::map_to_vector(op.getOperands(), get);
    Operation *clone = builder.clone(op, values);
    clone->setOperands(operands);
    if (!operands.empty())
      for (Value result : clone->getResults())
        result.setType(getLike(like, result.getType()));
  }
  return llvm::map_to_vector(body.getTerminator()->getOperands(), get);
}
