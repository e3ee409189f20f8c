//===- StripAnnotations.cpp - Removing what cannot be trusted -------------===//

#include "Normalization.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/Products.h"
#include "kernel/Dialect/TileBuilder.h"

using namespace mlir;
using namespace mlir::kernel;

static Type strip(Type type) {
  if (type.isIndex())
    return IntegerType::get(type.getContext(), 64);
  if (auto shared = dyn_cast<SharedType>(type))
    return SharedType::get(type.getContext(), shared.getShape(),
                           shared.getElementType(), {});
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile && isa_and_nonnull<LayoutAttr>(tile.getEncoding())
             ? tile.dropEncoding()
             : type;
}

static void stripTypes(Operation *op) {
  for (Value result : op->getResults())
    result.setType(strip(result.getType()));
  for (Region &region : op->getRegions())
    for (Value argument : region.getArguments())
      argument.setType(strip(argument.getType()));
  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (!constant || constant.getValue().getType() == constant.getType())
    return;
  if (auto dense = dyn_cast<DenseElementsAttr>(constant.getValue()))
    constant.setValueAttr(dense.reshape(cast<ShapedType>(constant.getType())));
  else if (auto index = dyn_cast<IntegerAttr>(constant.getValue()))
    constant.setValueAttr(IntegerAttr::get(constant.getType(), index.getInt()));
}

static void stripFlags(Operation *op) {
  MLIRContext *context = op->getContext();
  if (auto flagged = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    op->setAttr(flagged.getIntegerOverflowAttrName(),
                arith::IntegerOverflowFlagsAttr::get(
                    context, arith::IntegerOverflowFlags::none));
  if (auto flagged = dyn_cast<arith::ArithFastMathInterface>(op);
      flagged && flagged.getFastMathFlagsAttr())
    op->setAttr(
        flagged.getFastMathAttrName(),
        arith::FastMathFlagsAttr::get(
            context, bitEnumClear(flagged.getFastMathFlagsAttr().getValue(),
                                  arith::FastMathFlags::nnan |
                                      arith::FastMathFlags::ninf)));
  if (op->getInherentAttr("isExact").value_or(Attribute()))
    op->setInherentAttr(StringAttr::get(context, "isExact"), {});
}

static Value makeSynchronous(AsyncDotOp dot) {
  TileBuilder builder(dot);
  Value sums = dot.getC();
  if (dot.getAccumulates())
    sums = builder.select(dot.getAccumulates(), sums,
                          builder.zero(sums.getType()));
  return DotOp::create(builder, dot.getType(), dot.getA(), dot.getB(), sums,
                       dot.getTransposeA(), dot.getTransposeB(),
                       /*tf32=*/dot.getA().getType().getElementType().isF32());
}

/// The value that takes the place of an op that is no longer needed, if any.
static Value getReplacement(Operation *op) {
  if (isa<ConvertLayoutOp, DotWaitOp>(op))
    return op->getOperand(0);
  if (auto dot = dyn_cast<AsyncDotOp>(op))
    return makeSynchronous(dot);
  if (!isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) ||
      !op->getOperand(0).getType().isInteger() ||
      !op->getResult(0).getType().isInteger())
    return {};
  TileBuilder builder(op);
  Value source = op->getOperand(0);
  Type type = op->getResult(0).getType();
  if (isa<arith::IndexCastUIOp>(op) &&
      source.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return arith::ExtUIOp::create(builder, type, source);
  return builder.resize(source, type.getIntOrFloatBitWidth());
}

void mlir::kernel::stripAnnotations(FuncOp kernel) {
  bool wasScheduled = bool(kernel->removeAttr(scheduledAttrName));
  kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    stripTypes(op);
    if (isElementwise(op))
      stripFlags(op);
    if (auto access = dyn_cast<AccessOp>(op)) {
      access.setMaskShape(MaskShape::Any);
      access.setVectorBitsAttr({});
      access->removeDiscardableAttr(stepsAttrName);
      access->removeDiscardableAttr(inPlaceAttrName);
      access->removeDiscardableAttr(declinedAttrName);
      access->removeDiscardableAttr(aggregatedAttrName);
      if (wasScheduled)
        access.setVector(std::nullopt);
    } else if (auto buffer = dyn_cast<LocalAllocOp>(op)) {
      buffer.setOffset(std::nullopt);
      buffer.setScratch(false);
      buffer->removeDiscardableAttr(alignAttrName);
    } else if (auto assertion = dyn_cast<AssertOp>(op)) {
      assertion.getAllMutable().clear();
    }

    Value replacement = getReplacement(op);
    auto barrier = dyn_cast<BarrierOp>(op);
    if (replacement)
      op->getResult(0).replaceAllUsesWith(replacement);
    else if (!isa<WarpBarrierOp, ProxyFenceOp>(op) &&
             !(wasScheduled && barrier && barrier.getPlaced()))
      return WalkResult::advance();
    op->erase();
    return WalkResult::skip();
  });
}
