//===- LowerProducts.cpp - mma.sync and wgmma -----------------------------===//

#include "Lowering.h"
#include "Pairs.h"
#include "kernel/Dialect/PTX.h"
#include "kernel/Dialect/Products.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// Gives an instruction its part of a factor.
class FactorLowering {
public:
  FactorLowering(const Product &product, bool isB, Lowering &lowering)
      : factor(isB ? product.b : product.a), isB(isB), lowering(lowering),
        panels(factor.getPanels()) {
    if (panels)
      describe(product, *panels);
  }

  /// A fragment or a descriptor, for the part that begins at these coordinates
  /// of this warp's share.
  SmallVector<Value, 4> get(int64_t outer, int64_t k) {
    SmallVector<Value, 4> &known = parts[factor.at(outer, k)];
    if (known.empty() && panels)
      known = {getDescriptor(panels->getOffsets()(factor.at(outer, k)))};
    else if (known.empty())
      known = getFragment(outer, k);
    return known;
  }

  bool isTransposed() const {
    return panels && !factor.isDepthContiguous(*panels);
  }

  unsigned getBufferNumber() const {
    return panels ? lowering.buffers.at(factor.tile).number : 0;
  }

private:
  SmallVector<Value, 4> getFragment(int64_t outer, int64_t k);
  void describe(const Product &product, const Panels &panels);
  Value getDescriptor(uint32_t offset);

  Factor factor;
  bool isB;
  Lowering &lowering;
  std::optional<Panels> panels;
  /// The address field of this warpgroup's first descriptor, and the others.
  Value start;
  uint64_t fields = 0;
  DenseMap<uint32_t, SmallVector<Value, 4>> parts;
};
} // namespace

SmallVector<Value, 4> FactorLowering::getFragment(int64_t outer, int64_t k) {
  LinearLayout layout = lowering.layoutOf(factor.tile);
  const Registers &registers = lowering.registers.at(factor.tile);
  SmallVector<Value, 4> words;
  for (int64_t depth : {k, k + factor.getStep() / 2}) {
    for (int64_t line = 0; line < (isB ? fragmentColumns : fragmentRows);
         line += 8) {
      SmallVector<Value, 4> elements;
      for (int64_t i = 0; i < factor.getPacking(); ++i)
        elements.push_back(
            registers[layout.findRegister(factor.at(outer + line, depth + i))]);
      words.push_back(joinBits(elements, lowering));
    }
  }
  return words;
}

/// By the PTX manual's "Matrix Descriptor Format". Addresses and strides count
/// 16 bytes. The leading stride goes from panel to panel, and is used only
/// where K is not contiguous; the other goes from 8 lines to the next 8.
void FactorLowering::describe(const Product &product, const Panels &panels) {
  uint64_t leading = isTransposed() ? panels.getPanelBytes() / 16 : 1;
  uint64_t stride = Panels::periodLines * panels.swizzleBytes / 16;
  uint64_t mode = 1 + llvm::Log2_64(Panels::widest / panels.swizzleBytes);
  fields = leading << 16 | stride << 32 | mode << 62;

  LinearLayout sums = lowering.layoutOf(product.c);
  SmallVector<uint32_t> elements(laneBits + llvm::Log2_64(warpgroupWarps), 0);
  for (uint32_t basis :
       sums.getThreads().getBases().drop_front(elements.size()))
    elements.push_back(
        factor.at(isB ? basis % product.n : basis / product.n, 0));
  Value address = lowering.apply<LLVM::AddOp>(
      LLVM::PtrToIntOp::create(lowering, lowering.getI32Type(),
                               lowering.buffers.at(factor.tile).address),
      lowering.mapWarp(LinearMap(elements).then(panels.getOffsets())));
  constexpr int64_t addressBits = 0x3FFF;
  start = lowering.apply<LLVM::AndOp>(lowering.apply<LLVM::LShrOp>(address, 4),
                                      addressBits);
}

Value FactorLowering::getDescriptor(uint32_t offset) {
  uint32_t constant = uint32_t(fields) + offset / 16;
  Value low = lowering.apply<LLVM::AddOp>(start, int64_t(constant));
  return lowering.apply<LLVM::OrOp>(lowering.resize(low, 64, false),
                                    int64_t(fields >> 32 << 32));
}

/// Calls `issue` for each instruction of `columns` columns, with the
/// coordinates at which it begins and its sums, which it replaces. K goes
/// slowest, so that neighbours are independent.
static Registers forEachInstruction(
    const Product &product, int64_t columns, Lowering &lowering,
    function_ref<ValueRange(int64_t, int64_t, int64_t, ValueRange)> issue) {
  LinearLayout layout = lowering.layoutOf(product.c);
  SmallVector<uint32_t> inside = {product.at(0, 1), product.at(8, 0)};
  llvm::append_range(inside, splitBits(columns - fragmentColumns));
  LinearMap fragment(inside);
  LinearMap corners(
      splitBits(layout.getRegisterBits() & ~fragment.getReachedBits()));

  Registers sums = lowering.get(product.c);
  for (int64_t k = 0; k < product.k; k += product.a.getStep()) {
    for (unsigned i = 0; i < 1U << corners.getInputBits(); ++i) {
      uint32_t corner = corners(i);
      auto at = [&](unsigned j) -> Value & {
        return sums[layout.findRegister(corner | fragment(j))];
      };
      SmallVector<Value> before;
      for (unsigned j = 0; j < columns / 2; ++j)
        before.push_back(at(j));
      for (auto [j, after] : llvm::enumerate(
               issue(corner / product.n, corner % product.n, k, before)))
        at(j) = after;
    }
  }
  return sums;
}

static Registers lowerToMma(const Product &product, Lowering &lowering) {
  FactorLowering a(product, false, lowering), b(product, true, lowering);
  auto issue = [&](int64_t row, int64_t column, int64_t k, ValueRange sums) {
    SmallVector<Value, 4> left = a.get(row, k), right = b.get(column, k);
    return ValueRange(ptx::MmaOp::create(lowering, sums.getTypes(), left, right,
                                         sums, product.a.getElementType(),
                                         product.b.getElementType())
                          .getD());
  };
  return forEachInstruction(product, fragmentColumns, lowering, issue);
}

static Registers lowerToWgmma(const Product &product, Lowering &lowering) {
  FactorLowering a(product, false, lowering), b(product, true, lowering);
  int64_t columns = product.getWarpgroupColumns(lowering.layoutOf(product.c));
  Value always = lowering.constant(lowering.getBoolAttr(true));
  Value accumulates = always;
  if (matchPattern(product.c, m_PosZeroFloat()) ||
      matchPattern(product.c, m_Zero()))
    accumulates = lowering.constant(lowering.getBoolAttr(false));
  else if (Value given = cast<AsyncDotOp>(product.op).getAccumulates())
    accumulates = lowering.getScalar(given);

  // Every register that the products read is written before the fence.
  forEachInstruction(product, columns, lowering,
                     [&](int64_t row, int64_t, int64_t k, ValueRange sums) {
                       a.get(row, k);
                       return sums;
                     });
  NVVM::WgmmaFenceAlignedOp::create(lowering);
  auto issue = [&](int64_t row, int64_t column, int64_t k, ValueRange sums) {
    return ValueRange(
        ptx::WgmmaOp::create(
            lowering, sums.getTypes(), a.get(row, k), b.get(column, k)[0], sums,
            k ? always : accumulates, product.a.getElementType(),
            product.b.getElementType(), a.isTransposed(), b.isTransposed(),
            a.getBufferNumber(), b.getBufferNumber())
            .getD());
  };
  Registers sums = forEachInstruction(product, columns, lowering, issue);
  NVVM::WgmmaGroupSyncAlignedOp::create(lowering);
  return sums;
}

void mlir::kernel::lowerProduct(Operation *op, Lowering &lowering) {
  Registers results;
  if (auto wait = dyn_cast<DotWaitOp>(op)) {
    Registers sums = lowering.get(wait.getAccumulator());
    llvm::append_range(
        results, ptx::WgmmaWaitOp::create(lowering, ValueRange(sums).getTypes(),
                                          sums, wait.getPending())
                     .getResults());
  } else {
    results = isa<DotOp>(op) ? lowerToMma(Product(op), lowering)
                             : lowerToWgmma(Product(op), lowering);
  }
  lowering.registers[op->getResult(0)] = results;
}
