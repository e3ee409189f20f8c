//===- ImplicitChecks.cpp - Stating what the ops' contracts ask for -------===//
//
// Each condition becomes an ordinary require or assert, so that the prover and
// the launcher need know nothing more. The bounds check later drops the asserts
// that it can prove.
//
//===----------------------------------------------------------------------===//

#include "Normalization.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/SchedOps.h"
#include "kernel/Dialect/TileBuilder.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

namespace {
class ImplicitChecks {
public:
  explicit ImplicitChecks(FuncOp kernel) : kernel(kernel) {}
  LogicalResult add(Operation *op);
  void checkBox(Operation *op);

private:
  void checkMeasure(Operation *op, unsigned dimension);
  TileBuilder atEntry(Operation *op) {
    return {op->getLoc(), OpBuilder::atBlockBegin(&kernel.front())};
  }

  FuncOp kernel;
  DenseSet<std::pair<Value, unsigned>> narrowExtents, narrowStrides;
};
} // namespace

void ImplicitChecks::checkMeasure(Operation *op, unsigned dimension) {
  Value buffer = op->getOperand(0);
  bool isExtent = isa<DimOp>(op), isArgument = isa<BlockArgument>(buffer);
  auto measure = [&](TileBuilder &builder) {
    return isExtent ? builder.extent(buffer, dimension)
                    : builder.stride(buffer, dimension);
  };
  Value result = op->getResult(0);
  int64_t known = isExtent ? getBufferShape(buffer.getType())[dimension]
                           : getBufferStrides(buffer.getType())[dimension];
  if (result.getType().isInteger(32) &&
      (ShapedType::isDynamic(known) || known > largestNarrowExtent) &&
      (!isArgument || (isExtent ? narrowExtents : narrowStrides)
                          .insert({buffer, dimension})
                          .second)) {
    TileBuilder builder = isArgument ? atEntry(op) : TileBuilder(op);
    Value fits = builder.compare(sle, measure(builder), largestNarrowExtent);
    std::string message = llvm::formatv(
        "{0} {1} of '{2}' is read as an i32, so it is at most 2^31 - 2^20",
        isExtent ? "dimension" : "stride", dimension, getBufferName(buffer));
    if (isArgument)
      RequireOp::create(builder, fits, message);
    else
      AssertOp::create(builder, fits, message, Value(), FaultKind::OutOfBounds);
  }
  // Afterwards only what the launcher passes is measured by an op.
  if (isArgument && (isExtent || !isRowMajor(buffer.getType())))
    return;
  TileBuilder builder(op);
  result.replaceAllUsesWith(builder.resize(
      measure(builder), result.getType().getIntOrFloatBitWidth()));
  op->erase();
}

/// TMA's coordinates have 32 bits, and a store's have no sign.
void ImplicitChecks::checkBox(Operation *op) {
  Value buffer = op->getOperand(0);
  TileBuilder builder(op);
  builder.setInsertionPointAfterValue(buffer);
  for (auto [dimension, extent] :
       llvm::enumerate(getBufferShape(buffer.getType()))) {
    Value given = ShapedType::isDynamic(extent)
                      ? getGivenExtent(buffer, dimension)
                      : Value();
    if (!given || given.getType().isInteger(64))
      checkMeasure(
          DimOp::create(builder, builder.getI32Type(), buffer, dimension),
          dimension);
  }
  auto store = dyn_cast<DescriptorStoreOp>(op);
  if (!store)
    return;
  builder.setInsertionPoint(op);
  Value fits;
  for (Value coordinate : store.getOrigin())
    fits = builder.both(fits,
                        builder.compare(ule, coordinate, largestNarrowExtent));
  AssertOp::create(builder, fits,
                   "the box that is stored in '" + getBufferName(buffer) +
                       "' begins at coordinates from 0 to 2^31 - 2^20",
                   Value(), FaultKind::OutOfBounds);
}

static LogicalResult checkStep(scf::ForOp loop) {
  APInt step;
  if (matchPattern(loop.getStep(), m_ConstantInt(&step))) {
    if (loop.getUnsignedCmp() ? !step.isZero() : step.isStrictlyPositive())
      return success();
    // A step that has only been folded to this is a fault where the loop runs.
    if (getStage(loop->getParentOfType<FuncOp>()) == Stage::Source)
      return report(loop.getLoc(), Tag::Unsupported,
                    "a loop's step must be positive, not " +
                        Twine(step.getSExtValue()));
  }
  TileBuilder builder(loop);
  AssertOp::create(
      builder,
      builder.compare(loop.getUnsignedCmp() ? ne : sgt, loop.getStep(), 0),
      "a loop's step is positive", Value(), FaultKind::Step);
  return success();
}

static LogicalResult checkAlignment(ViewOp view) {
  int64_t wanted = getBufferAlignment(view);
  int64_t known = getBufferAlignment(view.getSource());
  if (known < wanted) {
    InFlightDiagnostic error = report(
        view.getLoc(), Tag::MisalignedVector,
        llvm::formatv(
            "the view needs an alignment of {0} bytes, but '{1}' is known "
            "to have only {2}",
            wanted, getBufferName(view.getSource()), known));
    error.attachNote()
        << "claim the alignment on the source, with kernel.align on "
           "an argument or align on a view";
    return error;
  }
  int64_t period =
      wanted / getElementBytes(getBufferElement(view.getSource().getType()));
  if (period <= 1)
    return success();
  TileBuilder builder(view);
  Value excess = builder.apply<arith::AndIOp>(view.getOffset(), period - 1);
  AssertOp::create(builder, builder.compare(eq, excess, 0),
                   llvm::formatv("the view '{0}' is aligned to {1} bytes",
                                 getBufferName(view), wanted)
                       .str(),
                   Value(), FaultKind::Misaligned);
  return success();
}

/// The arithmetic is in 128 bits, and each product is bounded before it is
/// used, so nothing overflows where the condition holds.
static void checkInside(ViewOp view) {
  TileBuilder builder(view);
  Type wide = builder.getIntegerType(128);
  Value source = view.getSource();
  auto widen = [&](Value value) { return builder.resize(value, 128); };
  Value room = builder.constant(wide, 1);
  for (unsigned i = 0; i < getBufferShape(source.getType()).size(); ++i)
    room = builder.apply<arith::MulIOp>(room, widen(builder.extent(source, i)));
  room = builder.apply<arith::SubIOp>(room, widen(view.getOffset()));
  room = builder.apply<arith::MulIOp>(
      room, getElementBytes(getBufferElement(source.getType())));

  Value valid = builder.compare(sge, view.getOffset(), 0), fits, isEmpty;
  for (Value given : llvm::concat<Value>(view.getExtents(), view.getStrides()))
    valid = builder.both(valid, builder.compare(sge, given, 0));
  Value elements = builder.constant(wide, 1);
  for (unsigned i = 0; i < getBufferShape(view.getType()).size(); ++i) {
    Value extent = widen(builder.extent(view, i));
    if (isRowMajor(view.getType()))
      elements = builder.apply<arith::MulIOp>(elements, extent);
    else
      elements = builder.apply<arith::AddIOp>(
          elements,
          builder.apply<arith::MulIOp>(builder.apply<arith::SubIOp>(extent, 1),
                                       widen(builder.stride(view, i))));
    fits = builder.both(fits, builder.compare(sle, elements, INT64_MAX));
    Value none = builder.compare(eq, extent, 0);
    isEmpty = isEmpty ? builder.apply<arith::OrIOp>(isEmpty, none) : none;
  }
  Value bytes = builder.apply<arith::MulIOp>(
      elements, getElementBytes(getBufferElement(view.getType())));
  fits = builder.both(fits, builder.compare(sle, bytes, room));
  if (isEmpty)
    fits = builder.apply<arith::OrIOp>(fits, isEmpty);
  AssertOp::create(builder, builder.both(valid, fits),
                   "the view '" + getBufferName(view) + "' lies inside '" +
                       getBufferName(source) + "'",
                   Value(), FaultKind::OutOfBounds);
}

static void checkPeer(ViewOp view, int64_t blocks) {
  if (!view.getPeer())
    return;
  TileBuilder builder(view);
  AssertOp::create(builder, builder.compare(ult, view.getPeer(), blocks),
                   "the peer's rank is below " + std::to_string(blocks),
                   Value(), FaultKind::OutOfBounds);
}

static void checkWholeClusters(TileBuilder builder, int64_t blocks) {
  if (blocks == 1)
    return;
  Value excess = builder.apply<arith::AndIOp>(
      NumProgramsOp::create(builder, builder.getI32Type(), GridAxis::X),
      blocks - 1);
  RequireOp::create(builder, builder.compare(eq, excess, 0),
                    "the grid's x is a multiple of the cluster's " +
                        std::to_string(blocks) + " blocks");
}

LogicalResult ImplicitChecks::add(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return checkStep(loop);
  if (op == kernel) {
    checkWholeClusters(atEntry(op), kernel.getClusterSize());
  } else if (isa<DimOp, StrideOp>(op)) {
    checkMeasure(op, op->getAttrOfType<IntegerAttr>("dimension").getInt());
  } else if (isa<DescriptorLoadOp, DescriptorStoreOp>(op)) {
    checkBox(op);
  } else if (auto view = dyn_cast<ViewOp>(op)) {
    checkPeer(view, kernel.getClusterSize());
    checkInside(view);
    return checkAlignment(view);
  } else if (auto workspace = dyn_cast<WorkspaceOp>(op)) {
    TileBuilder builder(op);
    for (Value extent : workspace.getExtents())
      RequireOp::create(builder, builder.compare(sge, extent, 0),
                        "the extents of '" + getBufferName(workspace) +
                            "' are not negative");
  }
  return success();
}

void mlir::kernel::addBoxChecks(Operation *op) {
  ImplicitChecks(op->getParentOfType<FuncOp>()).checkBox(op);
}

LogicalResult mlir::kernel::addImplicitChecks(FuncOp kernel) {
  ImplicitChecks checks(kernel);
  return failure(
      kernel.walk([&](Operation *op) -> WalkResult { return checks.add(op); })
          .wasInterrupted());
}
