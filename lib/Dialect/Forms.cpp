//===- Forms.cpp - The forms that a kernel passes through -----------------===//

#include "kernel/Dialect/Forms.h"

#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Dialect/Matmuls.h"
#include "kernel/Dialect/Parts.h"
#include "kernel/Dialect/VectorAtomics.h"

#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace mlir::kernel;

SmallVector<uint32_t, 4>
mlir::kernel::getVectorBits(AccessOp access, const LinearLayout &layout) {
  ArrayRef<uint32_t> lowest = layout.getRegisters().getBases();
  SmallVector<uint32_t, 4> bits(lowest);
  if (DenseI32ArrayAttr given = getPlan(access).getVectorBits())
    bits.assign(given.asArrayRef().begin(), given.asArrayRef().end());
  bits.resize(llvm::Log2_64(access.getVector().value_or(1)));
  return bits;
}

SmallVector<int32_t>
mlir::kernel::getRegisterSteps(AccessOp access, const LinearLayout &layout) {
  SmallVector<int32_t> steps;
  if (DenseI32ArrayAttr given = getPlan(access).getSteps())
    steps.assign(given.asArrayRef());
  steps.resize(layout.getRegisters().getInputBits());
  return steps;
}

std::optional<Matrices> mlir::kernel::matchMatrices(AccessOp access,
                                                    unsigned warps) {
  auto buffer = dyn_cast<SharedType>(getBuffer(access).getType());
  if (!buffer || buffer.getSwizzle().empty() || access.getMask() ||
      isa<AtomicOp>(access) || buffer.getElementType().isInteger(1))
    return std::nullopt;
  LinearLayout layout = getLayout(access.getPointer().getType(), warps);
  if (runsInOwnersOnly(access) && layout.getCopyBits())
    return std::nullopt;
  return Matrices::match(buffer.getSwizzle(),
                         getElementBytes(buffer.getElementType()), layout);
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
        bytes > getWidestBytes(access, /*hasVectorAtomics=*/true))
      return false;
    unused &= ~bit;
  }
  return true;
}

/// What keeps `op` out of normal form, or nothing.
static StringRef findIndirection(Operation *op, unsigned) {
  for (Type type : op->getOperandTypes())
    if ((isPointers(type) && !isa<AccessOp>(op)) ||
        (isBuffer(type) && !isa<KernelDialect, SchedDialect>(op->getDialect())))
      return "passes on a pointer or a buffer";
  if (llvm::any_of(op->getResultTypes(), isIrregular))
    return "has an extent that is not a power of two";
  return mustBeExpanded(op) ? "has not been expanded" : "";
}

/// What is wrong with the layouts of `op`, or nothing.
static StringRef findLayoutViolation(Operation *op, unsigned warps) {
  if (isa<DescriptorLoadOp, DescriptorStoreOp>(op))
    return "has been given no instruction";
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
  return findMatmulViolation(op, warps);
}

/// What `op` still exchanges between warps, or nothing.
static StringRef findExchange(Operation *op, unsigned warps) {
  auto layoutOf = [&](Value value) {
    return getLayout(value.getType(), warps);
  };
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
    if (getPlan(access).getInstruction() == AccessInstruction::Matrices &&
        !matchMatrices(access, warps))
      return "does not suit ldmatrix or stmatrix";
  }
  return "";
}

static StringRef findMissingOffset(Operation *op, unsigned) {
  auto buffer = dyn_cast<LocalAllocOp>(op);
  return buffer && !buffer.getOffset() ? "has no offset" : "";
}

static LogicalResult
refuseViolations(FuncOp kernel,
                 function_ref<StringRef(Operation *, unsigned)> find) {
  auto check = [&](Operation *op) -> WalkResult {
    StringRef violation = find(op, kernel.getNumWarps());
    if (violation.empty())
      return success();
    InFlightDiagnostic error =
        report(op->getLoc(), Tag::Unsupported,
               "this '" + op->getName().getStringRef() + "' " + violation);
    error.attachNote(kernel.getLoc())
        << "yet the kernel's stage is '" << stringifyStage(getStage(kernel))
        << "'";
    return error;
  };
  return failure(kernel->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

static StringRef findSchedule(Operation *op, unsigned) {
  auto hasLayout = [](Type type) {
    return isTile(type) && cast<RankedTensorType>(type).getEncoding();
  };
  return isa_and_nonnull<SchedDialect>(op->getDialect()) ||
                 llvm::any_of(op->getResultTypes(), hasLayout)
             ? "belongs to scheduled IR"
             : "";
}

/// MLIR tests dominance last, and the walks here follow views to their roots.
static bool hasViewBeforeItsSource(FuncOp kernel) {
  DominanceInfo dominance;
  auto check = [&](ViewOp view) -> WalkResult {
    return success(dominance.properlyDominates(view.getSource(), view));
  };
  return kernel.walk(check).wasInterrupted();
}

LogicalResult mlir::kernel::checkStage(FuncOp kernel) {
  Stage stage = getStage(kernel);
  if (stage <= Stage::Normal && failed(refuseViolations(kernel, findSchedule)))
    return failure();
  if (stage == Stage::Source || hasViewBeforeItsSource(kernel))
    return success();
  if (failed(checkSupported(kernel)) || failed(checkCombiners(kernel)))
    return failure();
  for (auto [first, find] :
       {std::pair(Stage::Normal, &findIndirection),
        std::pair(Stage::Distributed, &findLayoutViolation),
        std::pair(Stage::Expanded, &findExchange),
        std::pair(Stage::Allocated, &findMissingOffset)})
    if (stage >= first && failed(refuseViolations(kernel, find)))
      return failure();
  if (stage < Stage::Distributed)
    return success();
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
