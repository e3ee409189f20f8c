//===- StripAnnotations.cpp - Removing what cannot be trusted -------------===//

#include "Normalization.h"
#include "kernel/Dialect/RaceVerdicts.h"
#include "kernel/Dialect/Repeats.h"
#include "kernel/Dialect/SchedOps.h"
#include "kernel/Dialect/TileBuilder.h"

using namespace mlir;
using namespace mlir::kernel;

static Type strip(Type type) {
  if (type.isIndex())
    return IntegerType::get(type.getContext(), 64);
  if (auto shared = dyn_cast<SharedType>(type))
    return SharedType::get(type.getContext(), shared.getShape(),
                           shared.getElementType(), {});
  return type;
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
  if (auto index = dyn_cast<IntegerAttr>(constant.getValue()))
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

/// The value that takes the place of a cast of an `index`, if `op` is one.
static Value getReplacement(Operation *op) {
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
  kernel->removeAttr(stageLimitAttrName);
  kernel->removeAttr(racesAttrName);
  kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    stripTypes(op);
    if (isElementwise(op))
      stripFlags(op);
    for (StringRef name :
         {planAttrName, exitAttrName, declinedAttrName, varyingBitsAttrName,
          byRangesAttrName, arrivalAttrName})
      op->removeDiscardableAttr(name);
    if (auto buffer = dyn_cast<LocalAllocOp>(op)) {
      buffer.setOffset(std::nullopt);
      buffer.setScratch(false);
      buffer->removeDiscardableAttr(alignAttrName);
    } else if (auto assertion = dyn_cast<AssertOp>(op)) {
      assertion.getAllMutable().clear();
    }

    Value replacement = getReplacement(op);
    if (!replacement)
      return WalkResult::advance();
    op->getResult(0).replaceAllUsesWith(replacement);
    op->erase();
    return WalkResult::skip();
  });
}
