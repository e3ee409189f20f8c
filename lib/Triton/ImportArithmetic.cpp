//===- ImportArithmetic.cpp - Ops on each element -------------------------===//

#include "Importer.h"
#include "kernel/Dialect/Forms.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using arith::FastMathFlags;

static void addFlags(Operation *op, FastMathFlags flags) {
  auto flagged = cast<arith::ArithFastMathInterface>(op);
  op->setAttr(flagged.getFastMathAttrName(),
              arith::FastMathFlagsAttr::get(op->getContext(), flags));
}

void mlir::kernel::setFloatFlags(Operation *op, const TritonOptions &options) {
  if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op) && options.fuses)
    addFlags(op, FastMathFlags::contract);
  if (isa<arith::DivFOp, math::ExpOp, math::Exp2Op, math::SqrtOp,
          math::RsqrtOp>(op) &&
      getElementTypeOrSelf(op->getResult(0)).isF32())
    addFlags(op, FastMathFlags::afn);
}

/// An op of `arith` or `math`, which the dialect shares.
static LogicalResult importUpstream(Operation *op, Importer &importer) {
  SmallVector<Value> operands = importer.getParts(op->getOperands());
  Operation *copy = importer.cloneWithoutRegions(*op);
  copy->setOperands(operands);
  copy->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  if (op->hasAttr(wrapsAttrName))
    copy->setAttr(wrapsAttrName, importer.getUnitAttr());
  if (!isa<arith::ConstantOp>(op))
    for (Value result : copy->getResults())
      result.setType(importer.convert(result.getType()));
  setFloatFlags(copy, importer.options);
  return importer.give(copy->getResults());
}

static LogicalResult importSelect(arith::SelectOp op, Importer &importer) {
  Value condition = importer.get(op.getCondition());
  SmallVector<Value> chosen = importer.getParts(op.getTrueValue());
  SmallVector<Value> others = importer.getParts(op.getFalseValue());
  for (auto [a, b] : llvm::zip(chosen, others))
    if (a != b)
      a = importer.select(condition, a, b);
  return importer.give(chosen);
}

static LogicalResult importFpToFp(tt::FpToFpOp op, Importer &importer) {
  FailureOr<bool> truncates =
      importer.lookUp<bool>("rounding", op.getRounding().value_or("rtne"),
                            {{"rtne", false}, {"rtz", true}});
  if (failed(truncates))
    return failure();
  Value value = importer.get(op.getSource());
  Type element = getElementTypeOrSelf(op.getType());
  unsigned from = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  if (!*truncates || element.getIntOrFloatBitWidth() >= from)
    return importer.give(importer.convertFloats(value, element));
  if (from < 32)
    value = importer.convertFloats(value, importer.getF32Type());
  auto narrowed =
      arith::TruncFOp::create(importer, importer.convert(op.getType()), value);
  narrowed.setRoundingmode(arith::RoundingMode::toward_zero);
  return importer.give(narrowed.getResult());
}

static LogicalResult importClamp(tt::ClampOp op, Importer &importer) {
  FailureOr<bool> keepsNaN = importer.lookUp<bool>(
      "propagateNan", op.getPropagateNan(), {{"none", false}, {"all", true}});
  if (failed(keepsNaN))
    return failure();
  SmallVector<Value> x = importer.getParts(op->getOperands());
  if (*keepsNaN)
    return importer.give(importer.apply<arith::MinimumFOp>(
        importer.apply<arith::MaximumFOp>(x[0], x[1]), x[2]));
  return importer.give(importer.apply<arith::MinNumFOp>(
      importer.apply<arith::MaxNumFOp>(x[0], x[1]), x[2]));
}

Imported mlir::kernel::importArithmetic(Operation *op, Importer &importer) {
  auto get = [&](unsigned i) { return importer.get(op->getOperand(i)); };
  return TypeSwitch<Operation *, Imported>(op)
      .Case([&](arith::SelectOp each) { return importSelect(each, importer); })
      .Case([&](tt::FpToFpOp each) { return importFpToFp(each, importer); })
      .Case([&](tt::ClampOp each) { return importClamp(each, importer); })
      .Case([&](tt::ExternOp each) {
        return importLibdeviceCall(each, importer);
      })
      .Case([&](tt::InlineAsmOp each) {
        return importer.give(
            InlineAsmOp::create(
                importer, importer.getPartTypes(each.getResultTypes()),
                each.getAsmString(), each.getConstraints(),
                importer.getParts(each.getInputs()), each.getPackedElement())
                .getResults());
      })
      .Case([&](tt::PreciseSqrtOp) {
        return importer.give(
            math::SqrtOp::create(importer, get(0)).getResult());
      })
      .Case<tt::PreciseDivOp, tt::ApproxDivOp>([&](Operation *) {
        Value dividend = get(0);
        Value quotient = importer.apply<arith::DivFOp>(dividend, get(1));
        if (isa<tt::ApproxDivOp>(op))
          setFloatFlags(quotient.getDefiningOp(), importer.options);
        return importer.give(quotient);
      })
      .Case([&](tt::MulHighOp) {
        Value a = get(0);
        return importer.give(
            arith::MulUIExtendedOp::create(importer, a, get(1)).getHigh());
      })
      .Default([&](Operation *) -> Imported {
        if (!isElementwise(op) && !isa<arith::ConstantOp>(op))
          return std::nullopt;
        return importUpstream(op, importer);
      });
}
