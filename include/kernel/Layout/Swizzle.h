//===- Swizzle.h - Scratch without bank conflicts -------------------------===//

#ifndef KERNEL_LAYOUT_SWIZZLE_H
#define KERNEL_LAYOUT_SWIZZLE_H

#include "kernel/Layout/LinearLayout.h"

namespace mlir::kernel {

/// Where to keep each element of a tile that is stored in one layout and loaded
/// in another: an invertible map from its number to its position. Registers
/// that both layouts share become vectors of up to 16 bytes, and neither side
/// has a bank conflict.
LinearMap chooseSwizzle(const LinearLayout &stored, const LinearLayout &loaded,
                        unsigned elementBytes);

/// If four lanes of `layout` share each 16 bytes that a thread of `other`
/// holds, as they do in a fragment: the layout of the addresses that `ldmatrix`
/// and `stmatrix` take, which is the one to keep free of conflicts. Else
/// `layout`.
LinearLayout gatherFragments(const LinearLayout &layout,
                             const LinearLayout &other, unsigned elementBytes);

} // namespace mlir::kernel

#endif // KERNEL_LAYOUT_SWIZZLE_H
