//===- Segments.cpp - Extents as sums of powers of two --------------------===//

#include "Segments.h"

#include "kernel/Dialect/Matmuls.h"
#include "kernel/Dialect/Parts.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;

/// Each part repeats the ops, and has reductions and copies of its own.
constexpr int mostSegments = 3;
constexpr size_t mostParts = 9;
/// The tensor cores take nothing narrower.
constexpr int64_t leastSize = 16;
/// A segment is at least this share of the padded extent.
constexpr int64_t finestShare = 16;

SmallVector<Part> mlir::kernel::getParts(ArrayRef<Segments> cuts) {
  SmallVector<Part> parts(countParts(cuts), Part(cuts.size()));
  for (auto [number, part] : llvm::enumerate(parts)) {
    size_t rest = number;
    for (size_t axis = cuts.size(); axis-- > 0; rest /= cuts[axis].size())
      part[axis] = cuts[axis][rest % cuts[axis].size()];
  }
  return parts;
}

SmallVector<int64_t> mlir::kernel::getShape(const Part &part) {
  SmallVector<int64_t> shape;
  for (const Segment &segment : part)
    shape.push_back(segment.size);
  return shape;
}

size_t mlir::kernel::countParts(ArrayRef<Segments> cuts) {
  size_t count = 1;
  for (const Segments &segments : cuts)
    count *= segments.size();
  return count;
}

void CutPlan::meetNeeds(Operation *op) {
  if (auto scan = dyn_cast<ScanOp>(op))
    keepWhole(getTileShape(op->getOperand(0).getType())[scan.getAxis()]);
  // An ordering then covers the whole tile at once.
  if (auto atomic = dyn_cast<AtomicOp>(op);
      atomic && atomic.getOrdering() != Ordering::Relaxed)
    for (int64_t extent : getTileShape(atomic.getType()))
      keepWhole(extent);
  if (isa<DotOp>(op)) {
    Matmul matmul(op);
    int64_t &least = leastSizes[matmul.k];
    least = std::max(least, matmul.a.getStep());
  }
}

CutPlan::CutPlan(FuncOp kernel) {
  kernel.walk([&](Operation *op) { meetNeeds(op); });
  kernel.walk([&](Operation *op) {
    for (Type type : llvm::make_filter_range(op->getResultTypes(), isIrregular))
      for (int64_t extent : getTileShape(type))
        if (countParts(get(type)) > mostParts)
          keepWhole(extent);
  });
}

Segments CutPlan::get(int64_t extent) const {
  auto whole = int64_t(std::bit_ceil(uint64_t(extent)));
  int64_t unit = std::min(whole, std::max({leastSize, whole / finestShare,
                                           leastSizes.lookup(extent)}));
  uint64_t padded = llvm::alignTo(extent, unit);
  while (std::popcount(padded) > mostSegments)
    padded += uint64_t(1) << std::countr_zero(padded);
  Segments segments;
  for (int64_t start = 0; start < extent; start += segments.back().size) {
    auto size = int64_t(std::bit_floor(padded - start));
    segments.push_back({start, size, std::min(size, extent - start)});
  }
  return segments;
}

Cuts CutPlan::get(Type type) const {
  Cuts cuts;
  for (int64_t extent : getTileShape(type))
    cuts.push_back(get(extent));
  return cuts;
}
