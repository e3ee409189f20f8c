//===- Launch.cpp - A grid of blocks --------------------------------------===//
//
// Blocks run one after another, in order. One that keeps polling an address in
// global memory may be waiting for another, so it is set aside: the next block
// starts if a GPU would have room for it, and otherwise those that have started
// take turns.
//
//===----------------------------------------------------------------------===//

#include "Launch.h"

#include "Block.h"

#include <deque>

using namespace kernelopt;
using namespace kernelopt::sim;

/// How many blocks an H100 runs at once, if registers are no limit. A kernel
/// that needs more to make progress would hang there.
static size_t getResidentLimit(const KernelDescription &kernel) {
  constexpr int64_t multiprocessors = 132, blocks = 32, threads = 2048;
  constexpr int64_t sharedBytes = 228 << 10, reservedBytes = 1 << 10;
  int64_t each = std::min({blocks, threads / kernel.threads,
                           sharedBytes / (kernel.sharedBytes + reservedBytes)});
  return multiprocessors * std::max<int64_t>(each, 1);
}

/// How many turns may pass without a change to global memory. Nothing tells an
/// endless wait from a long one, so this is generous.
static size_t getPatience(size_t waitingBlocks) {
  return std::max<size_t>(1 << 14, 64 * waitingBlocks);
}

static std::array<uint32_t, 3> getBlockId(const Grid &grid, int64_t number) {
  return {static_cast<uint32_t>(number % grid[0]),
          static_cast<uint32_t>(number / grid[0] % grid[1]),
          static_cast<uint32_t>(number / grid[0] / grid[1])};
}

Status sim::runGrid(Launch &launch) {
  const int64_t total = launch.grid[0] * launch.grid[1] * launch.grid[2];
  const size_t residentLimit = getResidentLimit(launch.kernel);
  std::deque<std::unique_ptr<Block>> waiting;
  std::unique_ptr<Block> finished;
  size_t idleTurns = 0;

  for (int64_t started = 0; started < total || !waiting.empty();) {
    std::unique_ptr<Block> block;
    if (started < total && waiting.size() < residentLimit) {
      block = std::exchange(finished, nullptr);
      if (!block)
        block = std::make_unique<Block>(launch);
      block->start(getBlockId(launch.grid, started++));
    } else {
      block = std::move(waiting.front());
      waiting.pop_front();
      block->restoreStacks();
    }

    launch.progress = false;
    switch (block->run()) {
    case Block::Outcome::Faulted:
      return block->takeFault();
    case Block::Outcome::Finished:
      finished = std::move(block);
      idleTurns = 0;
      break;
    case Block::Outcome::Polling:
      idleTurns = launch.progress ? 0 : idleTurns + 1;
      if (idleTurns > getPatience(waiting.size() + 1))
        return block->reportEndlessPoll(waiting.size() + 1, total - started);
      block->saveStacks();
      waiting.push_back(std::move(block));
      break;
    }
  }
  return {};
}
