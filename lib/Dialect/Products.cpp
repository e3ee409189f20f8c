//===- Products.cpp - Matrix products, and the layouts that they need -----===//

#include "kernel/Dialect/Products.h"

#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

bool mlir::kernel::isInPlace(Value tile) {
  auto load = tile.getDefiningOp<LoadOp>();
  return load && load->hasAttr(inPlaceAttrName);
}

std::optional<Panels> Factor::getPanels() const {
  if (!isInPlace(tile))
    return std::nullopt;
  auto buffer =
      dyn_cast<SharedType>(getBuffer(tile.getDefiningOp<LoadOp>()).getType());
  if (!buffer)
    return std::nullopt;
  return Panels::match(getExtent(0), getExtent(1),
                       getElementBytes(tile.getType()), buffer.getSwizzle());
}

static bool isSet(Operation *op, StringRef flag) {
  return bool(op->getInherentAttr(flag).value_or(Attribute()));
}

Product::Product(Operation *op)
    : op(op), a{op->getOperand(0), isSet(op, "transpose_a")},
      b{op->getOperand(1), !isSet(op, "transpose_b")}, c(op->getOperand(2)),
      m(a.getOuter()), n(b.getOuter()), k(a.getDepth()) {}

bool Product::fitsWarps() const {
  Type element = a.getElementType();
  if (element.isF64() ||
      (element.isF32() && isa<DotOp>(op) && !isSet(op, "tf32")))
    return false;
  return m >= fragmentRows && n >= fragmentColumns && k >= a.getStep();
}

bool Product::fitsWarpgroups(unsigned warps) const {
  return fitsWarps() && warps >= warpgroupWarps && m >= warpgroupRows;
}

LinearLayout Product::getSumLayout(ArrayRef<uint32_t> warps) const {
  SmallVector<uint32_t> threads = {at(0, 2), at(0, 4), at(1, 0), at(2, 0),
                                   at(4, 0)};
  llvm::append_range(threads, warps);
  return {llvm::Log2_64(m * n), threads};
}

LinearLayout Product::getOperandLayout(unsigned operand,
                                       const LinearLayout &sums) const {
  if (operand == 2)
    return sums;
  const Factor &factor = operand ? b : a;
  unsigned bits = llvm::Log2_64(getElementCount(factor.tile.getType()));
  if (isInPlace(factor.tile)) {
    // Any warp may read any of it.
    SmallVector<uint32_t> threads(splitBits(warpSize - 1));
    threads.resize(sums.getThreads().getInputBits());
    return {bits, threads};
  }
  int64_t packing = factor.getPacking();
  SmallVector<uint32_t> threads = {factor.at(0, packing),
                                   factor.at(0, 2 * packing), factor.at(1, 0),
                                   factor.at(2, 0), factor.at(4, 0)};
  for (uint32_t basis : sums.getWarps())
    threads.push_back(factor.at(operand ? basis % n : basis / n, 0));
  return {bits, threads};
}

int64_t Product::getWarpgroupColumns(const LinearLayout &sums) const {
  // One instruction's sums must leave a thread half of its registers.
  constexpr int64_t widest = 256, blockRegisters = 65536;
  int64_t threads = int64_t(1) << sums.getThreads().getInputBits();
  int64_t ends = sums.getWarpBits() | n | widest | blockRegisters / threads;
  return ends & -ends;
}

static StringRef findInPlaceFlaw(LoadOp load) {
  auto isFactor = [](OpOperand &use) {
    return isa<AsyncDotOp>(use.getOwner()) && use.getOperandNumber() < 2;
  };
  if (load.getMask() || !llvm::all_of(load->getUses(), isFactor))
    return "is in place, but is masked or is not a factor of a product";
  return "";
}

static StringRef findWarpgroupFlaw(const Product &product,
                                   const LinearLayout &sums) {
  if (sums.getWarps()[0] != product.at(fragmentRows, 0) ||
      sums.getWarps()[1] != product.at(2 * fragmentRows, 0))
    return "does not give each warpgroup 64 adjacent rows";
  if (!isInPlace(product.b.tile))
    return "does not read 'b' in place";
  for (auto [factor, outer] :
       {std::pair(product.a, warpgroupRows),
        std::pair(product.b, product.getWarpgroupColumns(sums))}) {
    if (!isInPlace(factor.tile))
      continue;
    std::optional<Panels> panels = factor.getPanels();
    if (!panels ||
        (!factor.isDepthContiguous(*panels) &&
         (panels->elementBytes != 2 || panels->swizzleBytes > 2 * outer)))
      return "has a factor that the tensor cores cannot read in place";
  }
  return "";
}

StringRef mlir::kernel::findProductFlaw(Operation *op, unsigned warps) {
  if (auto load = dyn_cast<LoadOp>(op); load && isInPlace(load))
    return findInPlaceFlaw(load);
  if (!Product::is(op))
    return "";
  Product product(op);
  bool isAsync = isa<AsyncDotOp>(op);
  if (isAsync ? !product.fitsWarpgroups(warps) : !product.fitsWarps())
    return "does not fit the tensor cores";
  LinearLayout sums = getLayout(product.c.getType(), warps);
  if (sums != product.getSumLayout(sums.getWarps()) ||
      (sums.getWarpBits() & product.at(fragmentRows - 1, fragmentColumns - 1)))
    return "does not have the tensor cores' layouts";
  for (unsigned operand : {0, 1})
    if (getLayout(op->getOperand(operand).getType(), warps) !=
        product.getOperandLayout(operand, sums))
      return "does not have the tensor cores' layouts";
  return isAsync ? findWarpgroupFlaw(product, sums) : "";
}
