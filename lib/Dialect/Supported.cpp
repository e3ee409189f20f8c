//===- Supported.cpp - The ops and types that a kernel may use ------------===//

#include "kernel/Dialect/Forms.h"

#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Control.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Effects.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::kernel;

static bool isSupportedBuffer(MemRefType buffer) {
  if (!isElement(buffer.getElementType()) || buffer.getMemorySpace())
    return false;
  if (buffer.getLayout().isIdentity())
    return true;
  auto strided = dyn_cast<StridedLayoutAttr>(buffer.getLayout());
  return strided &&
         (strided.getOffset() == 0 ||
          ShapedType::isDynamic(strided.getOffset())) &&
         llvm::all_of(strided.getStrides(), [](int64_t stride) {
           return stride >= 0 || ShapedType::isDynamic(stride);
         });
}

static LogicalResult checkType(Value value) {
  Type type = value.getType();
  Operation *op = value.getDefiningOp();
  auto buffer = dyn_cast<MemRefType>(type);
  bool isArgument = !op && isa<FuncOp>(value.getParentBlock()->getParentOp());
  if (buffer       ? isSupportedBuffer(buffer)
      : isArgument ? isElement(type)
                   : isData(type) || isPointers(type) || isBuffer(type) ||
                         isa_and_nonnull<TensorMapOp>(op) ||
                         (type.isInteger(128) && op &&
                          isa<arith::ArithDialect>(op->getDialect())))
    return success();
  InFlightDiagnostic error =
      report(value.getLoc(), Tag::Unsupported,
             Twine(isArgument ? "an argument" : "a value") +
                 " cannot have type " + spell(type));
  if (buffer)
    error.attachNote()
        << "a buffer holds one of the dialect's element types, and "
           "is row-major or has strides that are not negative and "
           "no static offset";
  else if (isArgument)
    error.attachNote() << "arguments are scalars and memrefs";
  else
    error.attachNote() << "values are scalars, or tiles with static "
                          "extents, of i1, i8 to i64, f8E4M3FN, f8E5M2, f16, "
                          "bf16, f32 or f64";
  return error;
}

static bool isSupportedOp(Operation *op) {
  if (isa<arith::SIToFPOp, arith::UIToFPOp, arith::FPToSIOp, arith::FPToUIOp>(
          op))
    return isData(op->getOperand(0).getType()) &&
           isData(op->getResult(0).getType());
  if (auto narrowing = dyn_cast<arith::TruncFOp>(op))
    return llvm::is_contained({arith::RoundingMode::to_nearest_even,
                               arith::RoundingMode::toward_zero},
                              narrowing.getRoundingmode().value_or(
                                  arith::RoundingMode::to_nearest_even));
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<IntegerAttr, FloatAttr, DenseIntOrFPElementsAttr>(
        constant.getValue());
  if (isElementwise(op))
    return !isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op) &&
           (isa<arith::SelectOp>(op) ||
            llvm::none_of(op->getOperandTypes(), isBuffer)) &&
           (isa<arith::ArithDialect>(op->getDialect()) ||
            llvm::all_of(op->getOperandTypes(), isData));
  if (auto counted = dyn_cast<scf::ForOp>(op))
    return isIndices(counted.getStep().getType());
  return isa_and_nonnull<KernelDialect, SchedDialect>(op->getDialect()) ||
         isa<scf::IfOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp,
             memref::GetGlobalOp>(op);
}

static LogicalResult checkOp(Operation *op) {
  if (!isSupportedOp(op) || !hasKnownEffects(op) ||
      (!isa<FuncOp>(op) && !Control::find(op))) {
    InFlightDiagnostic error = report(op->getLoc(), Tag::Unsupported,
                                      "a kernel cannot use this '" +
                                          op->getName().getStringRef() + "'");
    if (!isMemoryEffectFree(op))
      error.attachNote() << "touch memory with kernel.load, kernel.store and "
                            "kernel.atomic, which can be checked";
    return error;
  }
  return success();
}

LogicalResult mlir::kernel::checkSupported(FuncOp kernel) {
  auto check = [&](Operation *op) {
    if (failed(checkOp(op)))
      return WalkResult::interrupt();
    SmallVector<Value> made(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(made, region.getArguments());
    for (Value value : made)
      if (failed(checkType(value)))
        return WalkResult::interrupt();
    return WalkResult::advance();
  };
  return failure(kernel->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

bool mlir::kernel::isScalarArithmetic(Operation *op) {
  return (isElementwise(op) || isa<arith::ConstantOp, YieldOp>(op)) &&
         llvm::all_of(op->getResultTypes(), isElement) &&
         llvm::all_of(op->getOperandTypes(), isElement);
}

LogicalResult mlir::kernel::checkCombiners(FuncOp kernel) {
  auto check = [](Operation *op) -> WalkResult {
    if (!isa<ReduceOp, ScanOp>(op->getParentOp()) || isScalarArithmetic(op))
      return success();
    return report(
        op->getLoc(), Tag::Unsupported,
        "a combiner holds only arithmetic and asserts, on scalars "
        "and on small tiles of its own whose extents are powers of two");
  };
  return failure(kernel->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}
