//===- LayoutCosts.h - What a layout makes each kind of op cost -----------===//
//
// Costs are rough counts of one warp's cycles. They only rank layouts.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_SCHEDULE_LAYOUTCOSTS_H
#define KERNEL_LIB_SCHEDULE_LAYOUTCOSTS_H

#include "kernel/Analysis/AccessPattern.h"

namespace mlir::kernel {

using Cost = double;

class AccessCosts {
public:
  AccessCosts(AccessOp access, SymbolicValues &values, unsigned warpBits);

  /// Reports a `{vector = N}` that no layout can honour.
  LogicalResult checkDemand() const;
  /// The layouts that coalesce the access, the best first; or the one that also
  /// suits a scan along the bits `scanned`.
  SmallVector<LinearLayout, 2> getCandidates(uint32_t scanned = 0) const;
  /// Infinite where the layout cannot honour the demanded vector.
  Cost get(const LinearLayout &layout) const;
  /// Of converting one of its tiles, so that it can run in the layout `to`.
  Cost getDetour(const LinearLayout &from, const LinearLayout &to) const;

  AccessOp access;

private:
  AccessPattern pattern;
  unsigned warpBits, tileBits;
  int64_t elementBytes;
  std::optional<uint64_t> demand;
  bool isShared;
  std::optional<LinearMap> swizzle;
};

/// Whether shuffles and selects do better than going through shared memory.
bool convertsByShuffles(const LinearLayout &from, const LinearLayout &to);
Cost getConversionCost(const LinearLayout &from, const LinearLayout &to);
Cost getCollectiveCost(Operation *collective, const LinearLayout &layout);

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_LAYOUTCOSTS_H
