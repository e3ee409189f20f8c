//===- Forms.cpp - The forms that a kernel passes through -----------------===//

#include "kernel/Dialect/Forms.h"

#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Dialect/Products.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <bit>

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
    error.attachNote()
        << "values are scalars, or tiles with static power-of-two "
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
    return narrowing.getRoundingmode().value_or(
               arith::RoundingMode::to_nearest_even) ==
           arith::RoundingMode::to_nearest_even;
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
  return isa_and_nonnull<KernelDialect>(op->getDialect()) ||
         isa<scf::IfOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp,
             memref::GetGlobalOp>(op);
}

static LogicalResult checkOp(Operation *op) {
  if (!isSupportedOp(op)) {
    InFlightDiagnostic error = report(op->getLoc(), Tag::Unsupported,
                                      "a kernel cannot use this '" +
                                          op->getName().getStringRef() + "'");
    if (!isMemoryEffectFree(op))
      error.attachNote() << "touch memory with kernel.load, kernel.store and "
                            "kernel.atomic, which can be checked";
    return error;
  }
  if (isa<ReduceOp, ScanOp>(op->getParentOp()) &&
      !((isElementwise(op) || isa<arith::ConstantOp, YieldOp>(op)) &&
        llvm::all_of(op->getResultTypes(), isElement) &&
        llvm::all_of(op->getOperandTypes(), isElement)))
    return report(op->getLoc(), Tag::Unsupported,
                  "a combiner holds only arithmetic on scalars");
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

bool mlir::kernel::hasDirectAccesses(FuncOp kernel) {
  auto check = [](Operation *op) {
    for (Type type : op->getOperandTypes())
      if ((isPointers(type) && !isa<AccessOp>(op)) ||
          (isBuffer(type) && !isPipelineOp(op) &&
           !isa<GlobalPtrOp, LocalPtrOp, ViewOp, DimOp, StrideOp,
                DescriptorLoadOp, DescriptorStoreOp>(op)))
        return WalkResult::interrupt();
    return WalkResult::advance();
  };
  return !kernel.walk(check).wasInterrupted();
}

LinearMap mlir::kernel::getProjection(Operation *op) {
  ArrayRef<int64_t> shape = getTileShape(op->getOperand(0).getType());
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return getTransposition(shape, transpose.getPermutation());
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return getReduction(shape, reduce.getAxis());
  if (auto broadcast = dyn_cast<BroadcastOp>(op))
    return getBroadcastSources(shape, broadcast.getType().getShape());
  return LinearMap::identity(llvm::Log2_64(ShapedType::getNumElements(shape)));
}

LinearMap mlir::kernel::getOperandElements(Operation *op) {
  unsigned bits = llvm::Log2_64(getElementCount(op->getResult(0).getType()));
  if (isa<BroadcastOp>(op))
    return getProjection(op);
  if (isa<TransposeOp>(op))
    return getProjection(op).invert(bits).value_or(LinearMap());
  return LinearMap::identity(bits);
}

LinearLayout mlir::kernel::projectLayout(Operation *op,
                                         const LinearLayout &layout) {
  LinearMap map = getProjection(op);
  return layout.project(map, std::popcount(map.getReachedBits()));
}

SmallVector<uint32_t, 4>
mlir::kernel::getVectorBits(AccessOp access, const LinearLayout &layout) {
  ArrayRef<uint32_t> lowest = layout.getRegisters().getBases();
  SmallVector<uint32_t, 4> bits(lowest);
  if (std::optional<ArrayRef<int32_t>> given = access.getVectorBits())
    bits.assign(given->begin(), given->end());
  bits.resize(llvm::Log2_64(access.getVector().value_or(1)));
  return bits;
}

SmallVector<int32_t>
mlir::kernel::getRegisterSteps(AccessOp access, const LinearLayout &layout) {
  SmallVector<int32_t> steps;
  if (auto given = access->getAttrOfType<DenseI32ArrayAttr>(stepsAttrName))
    steps.assign(given.asArrayRef());
  steps.resize(layout.getRegisters().getInputBits());
  return steps;
}

/// Whether a thread holds each vector whole, and one instruction can move it.
static bool holdsVectors(AccessOp access, unsigned warps) {
  LinearLayout layout = getLayout(access.getPointer().getType(), warps);
  uint32_t unused = layout.getRegisterBits();
  int64_t bytes =
      getElementBytes(getBufferElement(getBuffer(access).getType()));
  for (uint32_t bit : getVectorBits(access, layout)) {
    bytes *= 2;
    if (!llvm::isPowerOf2_32(bit) || !(unused & bit) ||
        bytes > widestVectorBytes || isa<AtomicOp>(access))
      return false;
    unused &= ~bit;
  }
  return true;
}

/// What is wrong with the layouts of `op`, or nothing.
static StringRef findLayoutFlaw(Operation *op, unsigned warps) {
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    llvm::append_range(types, region.getArgumentTypes());
  for (Type type : llvm::make_filter_range(types, isTile)) {
    auto layout = dyn_cast_or_null<LayoutAttr>(
        cast<RankedTensorType>(type).getEncoding());
    if (!layout || 1U << layout.getWarps().size() != warps)
      return "has no layout for this number of warps";
    if (layout.getRegisters().size() >
        llvm::Log2_64(warpSize * limits::elementsPerThread))
      return "has too many elements in each thread";
  }
  auto layoutOf = [&](Value value) {
    return getLayout(value.getType(), warps);
  };
  for (Value result : op->getResults()) {
    if (isa<BroadcastOp>(op) &&
        projectLayout(op, layoutOf(result)) != layoutOf(op->getOperand(0)))
      return "would move data";
    if (isa<ReshapeOp, TransposeOp, ReduceOp>(op) &&
        projectLayout(op, layoutOf(op->getOperand(0))) != layoutOf(result))
      return "would move data";
  }
  return findProductFlaw(op, warps);
}

/// What the steps after layout assignment have left undone to `op`, or nothing.
static StringRef findScheduleFlaw(Operation *op, unsigned warps) {
  auto layoutOf = [&](Value value) {
    return getLayout(value.getType(), warps);
  };
  if (auto buffer = dyn_cast<LocalAllocOp>(op); buffer && !buffer.getOffset())
    return "has no offset";
  if (isa<DescriptorLoadOp, DescriptorStoreOp>(op))
    return "has been given no instruction";
  if (isa<ConvertLayoutOp>(op) &&
      !layoutOf(op->getOperand(0)).coversWarpsOf(layoutOf(op->getResult(0))))
    return "spans warps";
  if (isa<ReduceOp, ScanOp>(op) &&
      (layoutOf(op->getOperand(0)).getWarpBits() &
       getDimensionBits(getTileShape(op->getOperand(0).getType()),
                        getAxis(op))))
    return "spans warps";
  if (auto assertion = dyn_cast<AssertOp>(op);
      assertion && isTile(assertion.getCondition().getType()) &&
      !assertion.getAll())
    return "has no verdict for the whole block";
  if (auto access = dyn_cast<AccessOp>(op)) {
    auto root = dyn_cast<SharedType>(getRoot(getBuffer(access)).getType());
    if (root && !root.getSwizzle().empty() &&
        (getBuffer(access).getDefiningOp<ViewOp>() ||
         !getIndices(access)[0].getDefiningOp<IotaOp>()))
      return "does not index its swizzled buffer by an iota";
  }
  return "";
}

static LogicalResult
refuseFlaws(FuncOp kernel,
            function_ref<StringRef(Operation *, unsigned)> find) {
  auto check = [&](Operation *op) -> WalkResult {
    StringRef flaw =
        op == kernel && !(isScheduled(kernel) && hasDirectAccesses(kernel))
            ? "has not been scheduled"
            : find(op, kernel.getNumWarps());
    if (flaw.empty())
      return success();
    InFlightDiagnostic error =
        report(op->getLoc(), Tag::Unsupported,
               "this '" + op->getName().getStringRef() + "' " + flaw);
    error.attachNote() << "this step takes the result of --kernel-schedule";
    return error;
  };
  return failure(kernel->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

LogicalResult mlir::kernel::checkLayouts(FuncOp kernel) {
  return refuseFlaws(kernel, findLayoutFlaw);
}

LogicalResult mlir::kernel::checkScheduledForm(FuncOp kernel) {
  if (failed(checkSupported(kernel)) || failed(checkLayouts(kernel)) ||
      failed(refuseFlaws(kernel, findScheduleFlaw)))
    return failure();
  auto check = [&](AccessOp access) -> WalkResult {
    if (holdsVectors(access, kernel.getNumWarps()))
      return success();
    return report(access.getLoc(), Tag::MisalignedVector,
                  "no instruction can move " +
                      Twine(access.getVector().value_or(1)) +
                      " of these elements for one thread");
  };
  return failure(kernel.walk(check).wasInterrupted());
}
