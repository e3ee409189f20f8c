//===- TripCounts.h - Loops whose length is a constant --------------------===//

#ifndef KERNEL_ANALYSIS_TRIPCOUNTS_H
#define KERNEL_ANALYSIS_TRIPCOUNTS_H

#include "kernel/Dialect/SchedOps.h"

#include "mlir/IR/Matchers.h"

namespace mlir::kernel {

/// Nothing unless the bounds are constants, not negative and not large.
inline std::optional<int64_t> getTripCount(scf::ForOp loop) {
  auto read = [](Value bound) -> int64_t {
    constexpr unsigned mostBits = 31;
    APInt value;
    return matchPattern(bound, m_ConstantInt(&value)) && !value.isNegative() &&
                   value.isIntN(mostBits)
               ? value.getSExtValue()
               : -1;
  };
  int64_t start = read(loop.getLowerBound()), end = read(loop.getUpperBound());
  int64_t step = read(loop.getStep());
  if (start < 0 || end < 0 || step <= 0)
    return std::nullopt;
  return std::max<int64_t>(end - start + step - 1, 0) / step;
}

/// How often `op` repeats its fills, if it is a short loop that fills rings and
/// never waits for one, as a pipeline's prologue is; else 0.
inline int64_t countPrologueTrips(Operation *op) {
  constexpr int64_t mostTrips = 32;
  auto loop = dyn_cast_or_null<scf::ForOp>(op);
  int64_t trips = loop ? getTripCount(loop).value_or(0) : 0;
  return trips && trips <= mostTrips && !loop.getOps<AsyncLoadOp>().empty() &&
                 !contains<RingWaitOp>(loop)
             ? trips
             : 0;
}

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_TRIPCOUNTS_H
