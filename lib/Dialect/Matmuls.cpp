//===- Matmuls.cpp - Matmuls, and the layouts that they need --------------===//

#include "kernel/Dialect/Matmuls.h"

#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

MatmulOperand MatmulOperand::of(Value tile, bool isKFirst, int64_t outer) {
  if (auto buffer = dyn_cast<SharedType>(tile.getType()))
    return {{outer, buffer.getShape()[0] / outer,
             getElementBytes(buffer.getElementType()), isKFirst},
            tile};
  ArrayRef<int64_t> shape = getTileShape(tile.getType());
  return {{shape[isKFirst], shape[!isKFirst], getElementBytes(tile.getType()),
           isKFirst},
          tile};
}

Type MatmulOperand::getElementType() const {
  return isInPlace() ? getBufferElement(tile.getType())
                     : getElementTypeOrSelf(tile);
}

std::optional<SwizzledTile> MatmulOperand::getSwizzledTile() const {
  if (!isInPlace())
    return std::nullopt;
  return SwizzledTile::match(getExtent(0), getExtent(1), elementBytes,
                             cast<SharedType>(tile.getType()).getSwizzle());
}

template <typename Op>
static void readOperands(Op op, Matmul &matmul) {
  matmul.c = op.getC();
  matmul.a = MatmulOperand::of(op.getA(), op.getTransposeA(),
                               op.getType().getDimSize(0));
  matmul.b = MatmulOperand::of(op.getB(), !op.getTransposeB(),
                               op.getType().getDimSize(1));
}

Matmul::Matmul(Operation *op) : AccumulatorShape(), op(op), a(), b() {
  if (auto dot = dyn_cast<DotOp>(op))
    readOperands(dot, *this);
  else
    readOperands(cast<AsyncDotOp>(op), *this);
  m = a.outer;
  n = b.outer;
  k = a.inner;
}

bool Matmul::fitsWarps() const {
  Type element = a.getElementType();
  auto dot = dyn_cast<DotOp>(op);
  if (element.isF64() || (element.isF32() && dot && !dot.getTf32()))
    return false;
  return m >= fragmentRows && n >= fragmentColumns && k >= a.getStep();
}

bool Matmul::fitsWarpgroups(unsigned warps) const {
  return fitsWarps() && warps >= warpgroupWarps && m >= warpgroupRows;
}

LinearLayout Matmul::getOperandLayout(unsigned operand,
                                      const LinearLayout &accumulator) const {
  return operand == 2
             ? accumulator
             : getFragmentLayout(operand ? b : a, operand, accumulator);
}

static StringRef findWarpgroupViolation(const Matmul &matmul,
                                        const LinearLayout &accumulator) {
  if (accumulator.getWarps()[0] != matmul.at(fragmentRows, 0) ||
      accumulator.getWarps()[1] != matmul.at(2 * fragmentRows, 0))
    return "does not give each warpgroup 64 adjacent rows";
  if (!matmul.b.isInPlace())
    return "does not read 'b' in place";
  for (auto [operand, outer] :
       {std::pair(matmul.a, warpgroupRows),
        std::pair(matmul.b, matmul.getWarpgroupColumns(accumulator))}) {
    if (!operand.isInPlace())
      continue;
    std::optional<SwizzledTile> swizzled = operand.getSwizzledTile();
    if (!swizzled || operand.tile.getDefiningOp<ViewOp>() ||
        !operand.isReadable(*swizzled, outer))
      return "has an operand that the tensor cores cannot read in place";
  }
  return "";
}

StringRef mlir::kernel::findMatmulViolation(Operation *op, unsigned warps) {
  if (!Matmul::is(op))
    return "";
  Matmul matmul(op);
  bool isAsync = isa<AsyncDotOp>(op);
  if (isAsync ? !matmul.fitsWarpgroups(warps) : !matmul.fitsWarps())
    return "does not fit the tensor cores";
  LinearLayout accumulator = getLayout(matmul.c.getType(), warps);
  if (accumulator != matmul.getAccumulatorLayout(accumulator.getWarps()) ||
      (accumulator.getWarpBits() &
       matmul.at(fragmentRows - 1, fragmentColumns - 1)))
    return "does not have the tensor cores' layouts";
  for (unsigned operand : {0, 1})
    if (isTile(op->getOperand(operand).getType()) &&
        getLayout(op->getOperand(operand).getType(), warps) !=
            matmul.getOperandLayout(operand, accumulator))
      return "does not have the tensor cores' layouts";
  return isAsync ? findWarpgroupViolation(matmul, accumulator) : "";
}
