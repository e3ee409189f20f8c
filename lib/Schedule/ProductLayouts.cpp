//===- ProductLayouts.cpp - Sharing a product out among the warps ---------===//

#include "ProductLayouts.h"

using namespace mlir;
using namespace mlir::kernel;

/// Rows come first, since a wide instruction reads `a` least often.
LinearLayout mlir::kernel::shareAmongWarpgroups(const Product &product,
                                                unsigned warps) {
  SmallVector<uint32_t> bases;
  int64_t rows = fragmentRows, columns = product.n;
  for (; warps > 1; warps /= 2) {
    if (rows < product.m)
      bases.push_back(product.at(std::exchange(rows, 2 * rows), 0));
    else if (columns > fragmentColumns)
      bases.push_back(product.at(0, columns /= 2));
    else
      bases.push_back(0);
  }
  return product.getAccumulatorLayout(bases);
}

/// Whether the kernel computes the `a` of one product from the sums of another,
/// as far as a glance can tell.
static bool chainsProducts(FuncOp kernel) {
  unsigned count = 0;
  bool isComputed = false;
  kernel.walk([&](DotOp dot) {
    ++count;
    isComputed |= !dot.getA().getDefiningOp<LoadOp>();
  });
  return count > 1 && isComputed;
}

/// A square share loads the fewest operands. But a warp that has whole rows of
/// one product's sums has its `a` of the next.
LinearLayout mlir::kernel::shareAmongWarps(const Product &product,
                                           unsigned warps) {
  bool keepsRows = chainsProducts(product.op->getParentOfType<FuncOp>());
  int64_t rows = product.m, columns = product.n;
  for (unsigned left = warps; left > 1; left /= 2) {
    if (rows > fragmentRows && (keepsRows || rows >= columns))
      rows /= 2;
    else if (columns > fragmentColumns)
      columns /= 2;
  }
  // Warps take narrow strips of columns in turn, so that an epilogue can split
  // the tile into halves and quarters within each thread.
  int64_t strip = std::min(columns, 2 * fragmentColumns);
  SmallVector<uint32_t, 10> bases = splitBits(
      product.at(product.m - rows, (product.n / columns - 1) * strip));
  bases.resize(llvm::Log2_32(warps), 0);
  return product.getAccumulatorLayout(bases);
}
