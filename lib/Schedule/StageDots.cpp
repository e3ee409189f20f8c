//===- StageDots.cpp - Choosing each product's instruction ----------------===//
//
// A factor that comes from memory goes through panels in scratch:
//
//   %x = kernel.load %global
//   kernel.store %panels[%iota], %x
//   %started = sched.async_dot %a, %panels, %c
//   %sums = sched.dot_wait %started pending 0
//
// The panels keep the contiguous dimension of the source wherever the
// instruction allows, so the pipeliner can turn the first two into one copy.
//
//===----------------------------------------------------------------------===//

#include "Exchange.h"
#include "ProductLayouts.h"
#include "Steps.h"
#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Hardware/Architecture.h"
#include "kernel/Schedule/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_STAGEDOTSPASS
#include "kernel/Schedule/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

/// `x + dot(a, b, 0)` becomes `dot(a, b, x)`, where the order of the sum is
/// open anyway. Not for 8-bit floats: their sums are short of bits on the
/// tensor cores, and a separate addition is the remedy.
static void absorbAddition(DotOp dot) {
  Product product(dot);
  if (!dot->hasOneUse() || !product.fitsWarps() ||
      product.a.getElementType().isFloat(8) ||
      !(matchPattern(product.c, m_PosZeroFloat()) ||
        matchPattern(product.c, m_Zero())))
    return;
  OpOperand &use = *dot->use_begin();
  Operation *addition = use.getOwner();
  if (!isa<arith::AddFOp, arith::AddIOp>(addition) ||
      addition->getBlock() != dot->getBlock())
    return;
  dot->moveBefore(addition);
  dot.getCMutable().assign(addition->getOperand(1 - use.getOperandNumber()));
  addition->replaceAllUsesWith(dot);
  addition->erase();
}

static void absorbTransposes(DotOp dot) {
  for (unsigned operand : {0, 1}) {
    while (auto transpose =
               dot->getOperand(operand).getDefiningOp<TransposeOp>()) {
      dot->setOperand(operand, transpose.getSource());
      bool swaps = transpose.getPermutation()[0] == 1;
      if (operand)
        dot.setTransposeB(dot.getTransposeB() != swaps);
      else
        dot.setTransposeA(dot.getTransposeA() != swaps);
      if (transpose->use_empty())
        transpose.erase();
    }
  }
}

/// Whether `tile` is as it was read from memory.
static bool isFetched(Value tile) {
  while (auto reshape = tile.getDefiningOp<ReshapeOp>())
    tile = reshape.getSource();
  Operation *op = tile.getDefiningOp();
  return op && !op->getNumRegions() && !isPure(op) && !isa<DotWaitOp>(op);
}

/// Whether the load that `tile` comes from has contiguous columns.
static bool isColumnMajor(Value tile, SymbolicValues &values) {
  while (tile.getDefiningOp() && isElementwise(tile.getDefiningOp()))
    tile = tile.getDefiningOp()->getOperand(
        isa<arith::SelectOp>(tile.getDefiningOp()));
  auto load = tile.getDefiningOp<LoadOp>();
  if (!load)
    return false;
  AccessPattern pattern(load, values);
  int64_t bytes = getElementBytes(tile.getType());
  return pattern.getStep(1) != bytes &&
         pattern.getStep(getTileShape(tile.getType())[1]) == bytes;
}

namespace {
class Stager {
public:
  Stager(FuncOp kernel, const Architecture &target)
      : kernel(kernel), target(target), warps(kernel.getNumWarps()) {}

  void run();

private:
  void stage(DotOp dot);
  void widenFloat8(DotOp dot);
  Panels choosePanels(const Factor &factor, int64_t outerPerInstruction) const;
  Value reload(Value tile, const Panels &panels, DotOp dot, bool inPlace);

  FuncOp kernel;
  const Architecture &target;
  unsigned warps;
  DenseSet<Value> columnMajor;
  /// Products that share a factor share its panels.
  DenseMap<std::tuple<Value, int64_t, unsigned>, Value> buffers;
};
} // namespace

/// The instructions transpose only 16-bit elements.
Panels Stager::choosePanels(const Factor &factor,
                            int64_t outerPerInstruction) const {
  int64_t rows = factor.getExtent(0), columns = factor.getExtent(1);
  int64_t bytes = getElementBytes(factor.tile.getType());
  if (bytes == 2 && columnMajor.contains(factor.tile) != factor.isDepthFirst)
    if (std::optional<Panels> panels =
            Panels::choose(rows, columns, bytes, !factor.isDepthFirst,
                           bytes * outerPerInstruction))
      return *panels;
  return Panels::choose(rows, columns, bytes, factor.isDepthFirst)
      .value_or(Panels());
}

/// The store stands beside the definition, and so outside any loop that does
/// not change the tile.
Value Stager::reload(Value tile, const Panels &panels, DotOp dot,
                     bool inPlace) {
  Exchange builder(dot, warps);
  Value &buffer = buffers[{tile, panels.swizzleBytes, panels.columnMajor}];
  if (!buffer) {
    builder.setInsertionPointAfterValue(tile);
    buffer = builder.allocate(getElementCount(tile.getType()),
                              getElementTypeOrSelf(tile),
                              panels.getSwizzle().getBases());
    builder.store(buffer, builder.iota(tile.getType()), tile);
    builder.setInsertionPoint(dot);
  }
  return inPlace ? buffer : builder.load(buffer, builder.iota(tile.getType()));
}

/// A half holds every 8-bit float exactly.
void Stager::widenFloat8(DotOp dot) {
  TileBuilder builder(dot);
  for (OpOperand &operand : dot->getOpOperands().take_front(2)) {
    Value tile = operand.get();
    operand.set(arith::ExtFOp::create(
        builder, getLike(tile.getType(), builder.getF16Type()), tile));
    if (columnMajor.contains(tile))
      columnMajor.insert(operand.get());
  }
}

void Stager::stage(DotOp dot) {
  if (!Product(dot).fitsWarps())
    return expandDot(dot);
  bool isAsync =
      target.has(Feature::Wgmma) && Product(dot).fitsWarpgroups(warps);
  // A tile that the kernel computes is best left in its registers.
  bool stagesA = isFetched(dot.getA()), stagesB = isFetched(dot.getB());
  // But for `wgmma`, one that a loop does not change would only tie them up.
  if (auto loop = dot->getParentOfType<LoopLikeOpInterface>(); isAsync && loop)
    stagesA |= isInvariant(dot.getA(), loop);
  if (!isAsync && !target.has(Feature::Float8Mma) &&
      dot.getA().getType().getElementType().isFloat(8))
    widenFloat8(dot);

  Product product(dot);
  int64_t columns =
      isAsync
          ? product.getWarpgroupColumns(shareAmongWarpgroups(product, warps))
          : product.n;
  Value a = product.a.tile, b = product.b.tile;
  if (stagesA)
    a = reload(a, choosePanels(product.a, warpgroupRows), dot, isAsync);
  if (stagesB || isAsync)
    b = reload(b, choosePanels(product.b, columns), dot, isAsync);
  if (!isAsync)
    return dot->setOperands({a, b, product.c});

  TileBuilder builder(dot);
  Value started =
      AsyncDotOp::create(builder, dot.getType(), a, b, product.c,
                         dot.getTransposeA(), dot.getTransposeB(), Value());
  dot->replaceAllUsesWith(
      DotWaitOp::create(builder, dot.getType(), started, /*pending=*/0U));
  dot.erase();
}

void Stager::run() {
  SmallVector<DotOp> dots;
  kernel.walk([&](DotOp dot) { dots.push_back(dot); });
  if (dots.empty())
    return;
  for (DotOp dot : dots) {
    absorbAddition(dot);
    absorbTransposes(dot);
  }
  {
    TermBuilder terms;
    SymbolicValues values(kernel, terms);
    for (DotOp dot : dots)
      for (Value tile : dot->getOperands().take_front(2))
        if (Product(dot).fitsWarps() && isColumnMajor(tile, values))
          columnMajor.insert(tile);
  }
  for (DotOp dot : dots)
    stage(dot);
}

namespace {
struct StageDots : kernel::impl::StageDotsPassBase<StageDots> {
  using StageDotsPassBase::StageDotsPassBase;

  LogicalResult runOnKernel(FuncOp kernel) override {
    FailureOr<Architecture> target = getTarget(architecture);
    if (failed(target))
      return failure();
    Stager(kernel, *target).run();
    return success();
  }
};
} // namespace
