//===- Forms.cpp - The forms that a kernel passes through -----------------===//

#include "kernel/Dialect/Forms.h"

#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Dialect/Products.h"

using namespace mlir;
using namespace mlir::kernel;

bool mlir::kernel::hasDirectAccesses(FuncOp kernel) {
  auto check = [](Operation *op) {
    for (Type type : op->getOperandTypes())
      if ((isPointers(type) && !isa<AccessOp>(op)) ||
          (isBuffer(type) && !isPipelineOp(op) &&
           !isa<GlobalPtrOp, LocalPtrOp, ViewOp, DimOp, StrideOp, AddressOp,
                DescriptorLoadOp, DescriptorStoreOp>(op)))
        return WalkResult::interrupt();
    return WalkResult::advance();
  };
  return !kernel.walk(check).wasInterrupted();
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
  if (isa<GridBarrierOp>(op))
    return "has not been normalized";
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
