//===- Launch.h - A grid of blocks ----------------------------------------===//

#ifndef KERNEL_SIMULATOR_LAUNCH_H
#define KERNEL_SIMULATOR_LAUNCH_H

#include "Fibers.h"
#include "GridRaces.h"
#include "HostCode.h"
#include "Regions.h"

namespace kernelopt::sim {

/// The GPU whose limits the simulator takes for a target.
struct Card {
  std::string_view target;
  const char *name;
  int64_t multiprocessors;
  /// What each of those holds.
  int64_t blocks, threads, sharedBytes;
};

const Card &getCard(std::string_view architecture);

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
  /// How many threads have started and loops have gone round.
  uint32_t steps = 0;
  /// The error, once the host has asked the launch to stop.
  Status interrupt = {};

  /// Null unless races between blocks are being looked for.
  std::unique_ptr<GridRaces> races = {};
  /// The first of those. In check mode it also ends the launch.
  Status race = {};
  /// Whether the last block starts first.
  bool isReversed = false;
  /// Whether all blocks have started, and some are waiting for their turn.
  bool othersWait = false;

  int64_t countBlocks() const { return grid[0] * grid[1] * grid[2]; }
  std::array<uint32_t, 3> locateBlock(int64_t number) const {
    return {static_cast<uint32_t>(number % grid[0]),
            static_cast<uint32_t>(number / grid[0] % grid[1]),
            static_cast<uint32_t>(number / grid[0] / grid[1])};
  }
};

/// Runs every block to its end, or until one of the simulator's checks fails.
Status runGrid(Launch &launch);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_LAUNCH_H
