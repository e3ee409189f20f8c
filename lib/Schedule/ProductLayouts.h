//===- ProductLayouts.h - Sharing a product out among the warps -----------===//

#ifndef KERNEL_LIB_SCHEDULE_PRODUCTLAYOUTS_H
#define KERNEL_LIB_SCHEDULE_PRODUCTLAYOUTS_H

#include "kernel/Dialect/Products.h"

namespace mlir::kernel {

/// The layout of the sums of a product that fits `wgmma`, or `mma.sync`.
LinearLayout shareAmongWarpgroups(const Product &product, unsigned warps);
LinearLayout shareAmongWarps(const Product &product, unsigned warps);

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_PRODUCTLAYOUTS_H
