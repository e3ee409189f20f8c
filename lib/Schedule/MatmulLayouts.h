//===- MatmulLayouts.h - Sharing a matmul out among the warps -------------===//

#ifndef KERNEL_LIB_SCHEDULE_MATMULLAYOUTS_H
#define KERNEL_LIB_SCHEDULE_MATMULLAYOUTS_H

#include "kernel/Dialect/Matmuls.h"

namespace mlir::kernel {

/// The layout of the accumulator of a matmul that fits `wgmma`, or `mma.sync`.
LinearLayout shareAmongWarpgroups(const Matmul &matmul, unsigned warps);
LinearLayout shareAmongWarps(const Matmul &matmul, unsigned warps);

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_MATMULLAYOUTS_H
