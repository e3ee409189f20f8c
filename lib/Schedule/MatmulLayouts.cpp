//===- MatmulLayouts.cpp - Sharing a matmul out among the warps -----------===//

#include "MatmulLayouts.h"

using namespace mlir;
using namespace mlir::kernel;

/// Rows come first, since a wide instruction reads `a` least often.
LinearLayout mlir::kernel::shareAmongWarpgroups(const Matmul &matmul,
                                                unsigned warps) {
  SmallVector<uint32_t> bases;
  int64_t rows = fragmentRows, columns = matmul.n;
  for (; warps > 1; warps /= 2) {
    if (rows < matmul.m)
      bases.push_back(matmul.at(std::exchange(rows, 2 * rows), 0));
    else if (columns > fragmentColumns)
      bases.push_back(matmul.at(0, columns /= 2));
    else
      bases.push_back(0);
  }
  return matmul.getAccumulatorLayout(bases);
}

/// Whether the kernel computes the `a` of one matmul from the accumulator of
/// another, as far as a short search can tell.
static bool chainsMatmuls(FuncOp kernel) {
  unsigned count = 0;
  bool isComputed = false;
  kernel.walk([&](DotOp dot) {
    ++count;
    isComputed |= !dot.getA().getDefiningOp<LoadOp>();
  });
  return count > 1 && isComputed;
}

/// A square share loads the fewest operands. But a warp that has whole rows of
/// one matmul's accumulator has its `a` of the next.
LinearLayout mlir::kernel::shareAmongWarps(const Matmul &matmul,
                                           unsigned warps) {
  bool keepsRows = chainsMatmuls(matmul.op->getParentOfType<FuncOp>());
  int64_t rows = matmul.m, columns = matmul.n;
  for (unsigned left = warps; left > 1; left /= 2) {
    if (rows > fragmentRows && (keepsRows || rows >= columns))
      rows /= 2;
    else if (columns > fragmentColumns)
      columns /= 2;
  }
  // Warps take narrow strips of columns in turn, so that an epilogue can split
  // the tile into halves and quarters within each thread.
  int64_t strip = std::min(columns, 2 * fragmentColumns);
  SmallVector<uint32_t, 10> bases =
      splitBits(matmul.at(matmul.m - rows, (matmul.n / columns - 1) * strip));
  bases.resize(llvm::Log2_32(warps), 0);
  return matmul.getAccumulatorLayout(bases);
}
