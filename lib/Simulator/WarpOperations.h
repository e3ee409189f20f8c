//===- WarpOperations.h - Shuffles, votes and reductions ------------------===//

#ifndef KERNEL_SIMULATOR_WARPOPERATIONS_H
#define KERNEL_SIMULATOR_WARPOPERATIONS_H

#include "Block.h"

namespace kernelopt::sim {

/// Replaces the `value` of each lane of a warp by the instruction's result.
/// `kind` is not a barrier, and lanes that have exited take no part.
void exchange(SyncSite::Kind kind, std::span<Thread> lanes);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_WARPOPERATIONS_H
