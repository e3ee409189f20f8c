//===- Products.cpp - Matrix products, and the layouts that they need -----===//

#include "kernel/Dialect/Products.h"

#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

Factor Factor::of(Value tile, bool isDepthFirst, int64_t outer) {
  if (auto buffer = dyn_cast<SharedType>(tile.getType()))
    return {{outer, buffer.getShape()[0] / outer,
             getElementBytes(buffer.getElementType()), isDepthFirst},
            tile};
  ArrayRef<int64_t> shape = getTileShape(tile.getType());
  return {{shape[isDepthFirst], shape[!isDepthFirst],
           getElementBytes(tile.getType()), isDepthFirst},
          tile};
}

Type Factor::getElementType() const {
  return isInPlace() ? getBufferElement(tile.getType())
                     : getElementTypeOrSelf(tile);
}

std::optional<Panels> Factor::getPanels() const {
  if (!isInPlace())
    return std::nullopt;
  return Panels::match(getExtent(0), getExtent(1), elementBytes,
                       cast<SharedType>(tile.getType()).getSwizzle());
}

template <typename Op>
static void readOperands(Op op, Product &product) {
  product.c = op.getC();
  product.a =
      Factor::of(op.getA(), op.getTransposeA(), op.getType().getDimSize(0));
  product.b =
      Factor::of(op.getB(), !op.getTransposeB(), op.getType().getDimSize(1));
}

Product::Product(Operation *op) : AccumulatorShape(), op(op), a(), b() {
  if (auto dot = dyn_cast<DotOp>(op))
    readOperands(dot, *this);
  else
    readOperands(cast<AsyncDotOp>(op), *this);
  m = a.outer;
  n = b.outer;
  k = a.depth;
}

bool Product::fitsWarps() const {
  Type element = a.getElementType();
  auto dot = dyn_cast<DotOp>(op);
  if (element.isF64() || (element.isF32() && dot && !dot.getTf32()))
    return false;
  return m >= fragmentRows && n >= fragmentColumns && k >= a.getStep();
}

bool Product::fitsWarpgroups(unsigned warps) const {
  return fitsWarps() && warps >= warpgroupWarps && m >= warpgroupRows;
}

LinearLayout Product::getOperandLayout(unsigned operand,
                                       const LinearLayout &accumulator) const {
  return operand == 2
             ? accumulator
             : getFragmentLayout(operand ? b : a, operand, accumulator);
}

static StringRef findWarpgroupFlaw(const Product &product,
                                   const LinearLayout &sums) {
  if (sums.getWarps()[0] != product.at(fragmentRows, 0) ||
      sums.getWarps()[1] != product.at(2 * fragmentRows, 0))
    return "does not give each warpgroup 64 adjacent rows";
  if (!product.b.isInPlace())
    return "does not read 'b' in place";
  for (auto [factor, outer] :
       {std::pair(product.a, warpgroupRows),
        std::pair(product.b, product.getWarpgroupColumns(sums))}) {
    if (!factor.isInPlace())
      continue;
    std::optional<Panels> panels = factor.getPanels();
    if (!panels || factor.tile.getDefiningOp<ViewOp>() ||
        !factor.isReadable(*panels, outer))
      return "has a factor that the tensor cores cannot read in place";
  }
  return "";
}

StringRef mlir::kernel::findProductFlaw(Operation *op, unsigned warps) {
  if (!Product::is(op))
    return "";
  Product product(op);
  bool isAsync = isa<AsyncDotOp>(op);
  if (isAsync ? !product.fitsWarpgroups(warps) : !product.fitsWarps())
    return "does not fit the tensor cores";
  LinearLayout sums = getLayout(product.c.getType(), warps);
  if (sums != product.getAccumulatorLayout(sums.getWarps()) ||
      (sums.getWarpBits() & product.at(fragmentRows - 1, fragmentColumns - 1)))
    return "does not have the tensor cores' layouts";
  for (unsigned operand : {0, 1})
    if (isTile(op->getOperand(operand).getType()) &&
        getLayout(op->getOperand(operand).getType(), warps) !=
            product.getOperandLayout(operand, sums))
      return "does not have the tensor cores' layouts";
  return isAsync ? findWarpgroupFlaw(product, sums) : "";
}
