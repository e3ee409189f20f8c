//===- Launch.h - A grid of blocks ----------------------------------------===//

#ifndef KERNEL_SIMULATOR_LAUNCH_H
#define KERNEL_SIMULATOR_LAUNCH_H

#include "Fibers.h"
#include "HostCode.h"
#include "Regions.h"

namespace kernelopt::sim {

/// What the blocks of one launch have in common.
struct Launch {
  const KernelDescription &kernel;
  const Sites &sites;
  Entry entry;
  Grid grid;
  std::span<const uint64_t> parameters;
  /// Only one block runs at a time, and its threads use these.
  const Stacks &stacks;
  Regions regions;
  /// Set when a write changes global memory, which may end some block's wait.
  bool progress = false;
};

/// Runs every block to its end, or until one of the simulator's checks fails.
Status runGrid(Launch &launch);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_LAUNCH_H
