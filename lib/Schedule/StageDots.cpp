//===- StageDots.cpp - Choosing each matmul's instruction -----------------===//
//
// An operand that comes from memory goes through a swizzled tile in scratch:
//
//   %x = kernel.load %global
//   kernel.store %swizzled[%iota], %x
//   %started = sched.async_dot %a, %swizzled, %c
//   %accumulator = sched.dot_wait %started pending 0
//
// The tile keeps the contiguous dimension of the source wherever the
// instruction allows, so the pipeliner can turn the first two into one copy.
//
//===----------------------------------------------------------------------===//

#include "Exchange.h"
#include "MatmulLayouts.h"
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
/// open anyway. Not for 8-bit floats: their accumulator is short of bits on the
/// tensor cores, and a separate addition is the remedy.
/// The zero may begin a chain of dots, as a K that has been split leaves.
static void absorbAddition(DotOp dot) {
  SmallVector<DotOp> chain;
  for (DotOp link = dot; link; link = link.getC().getDefiningOp<DotOp>()) {
    Matmul matmul(link);
    if (!link->hasOneUse() || link->getBlock() != dot->getBlock() ||
        !matmul.fitsWarps() || matmul.a.getElementType().isFloat(8))
      return;
    chain.push_back(link);
  }
  Value start = chain.back().getC();
  OpOperand &use = *dot->use_begin();
  Operation *addition = use.getOwner();
  if (!(matchPattern(start, m_PosZeroFloat()) ||
        matchPattern(start, m_Zero())) ||
      !isa<arith::AddFOp, arith::AddIOp>(addition) ||
      addition->getBlock() != dot->getBlock())
    return;
  for (DotOp link : llvm::reverse(chain))
    link->moveBefore(addition);
  chain.back().getCMutable().assign(
      addition->getOperand(1 - use.getOperandNumber()));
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
  SwizzledTile chooseSwizzledTile(const MatmulOperand &operand,
                                  int64_t outerPerInstruction) const;
  Value reload(Value tile, const SwizzledTile &swizzled, DotOp dot,
               bool inPlace);

  FuncOp kernel;
  const Architecture &target;
  unsigned warps;
  DenseSet<Value> columnMajor;
  /// Matmuls that share an operand share its scratch.
  DenseMap<std::tuple<Value, int64_t, unsigned>, Value> buffers;
};
} // namespace

/// The instructions transpose only 16-bit elements.
SwizzledTile Stager::chooseSwizzledTile(const MatmulOperand &operand,
                                        int64_t outerPerInstruction) const {
  int64_t rows = operand.getExtent(0), columns = operand.getExtent(1);
  int64_t bytes = getElementBytes(operand.tile.getType());
  if (bytes == 2 && columnMajor.contains(operand.tile) != operand.isKFirst)
    if (std::optional<SwizzledTile> swizzled =
            SwizzledTile::choose(rows, columns, bytes, !operand.isKFirst,
                                 bytes * outerPerInstruction))
      return *swizzled;
  return SwizzledTile::choose(rows, columns, bytes, operand.isKFirst)
      .value_or(SwizzledTile());
}

/// The store stands beside the definition, and so outside any loop that does
/// not change the tile.
Value Stager::reload(Value tile, const SwizzledTile &swizzled, DotOp dot,
                     bool inPlace) {
  Exchange builder(dot, warps);
  Value &buffer = buffers[{tile, swizzled.swizzleBytes, swizzled.columnMajor}];
  if (!buffer) {
    builder.setInsertionPointAfterValue(tile);
    buffer = builder.allocate(getElementCount(tile.getType()),
                              getElementTypeOrSelf(tile),
                              swizzled.getSwizzle().getBases());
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
  if (!Matmul(dot).fitsWarps())
    return expandDot(dot);
  bool isAsync =
      target.has(Feature::Wgmma) && Matmul(dot).fitsWarpgroups(warps);
  // A tile that the kernel computes is best left in its registers.
  bool stagesA = isFetched(dot.getA()), stagesB = isFetched(dot.getB());
  // But for `wgmma`, one that a loop does not change would only tie them up.
  if (auto loop = dot->getParentOfType<LoopLikeOpInterface>(); isAsync && loop)
    stagesA |= isInvariant(dot.getA(), loop);
  if (!isAsync && !target.has(Feature::Float8Mma) &&
      dot.getA().getType().getElementType().isFloat(8))
    widenFloat8(dot);

  Matmul matmul(dot);
  int64_t columns =
      isAsync ? matmul.getWarpgroupColumns(shareAmongWarpgroups(matmul, warps))
              : matmul.n;
  Value a = matmul.a.tile, b = matmul.b.tile;
  if (stagesA)
    a = reload(a, chooseSwizzledTile(matmul.a, warpgroupRows), dot, isAsync);
  if (stagesB || isAsync)
    b = reload(b, chooseSwizzledTile(matmul.b, columns), dot, isAsync);
  if (!isAsync)
    return dot->setOperands({a, b, matmul.c});

  TileBuilder builder(dot);
  Value started =
      AsyncDotOp::create(builder, dot.getType(), a, b, matmul.c,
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
        if (Matmul(dot).fitsWarps() && isColumnMajor(tile, values))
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
