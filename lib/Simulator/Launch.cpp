//===- Launch.cpp - A grid of blocks --------------------------------------===//
//
// Blocks run one after another, in order. One that keeps polling an address in
// global memory may be waiting for another, so it is set aside: the next block
// starts if a GPU would have room for it, and otherwise those that have started
// take turns. The blocks of a cluster do all this together.
//
//===----------------------------------------------------------------------===//

#include "Launch.h"

#include "Cluster.h"

#include <deque>

using namespace kernelopt;
using namespace kernelopt::sim;

const Card &sim::getCard(std::string_view architecture) {
  constexpr int64_t kib = 1024;
  static constexpr Card cards[] = {
      {"sm_90a", "an H100", 132, 32, 2048, 228 * kib},
      {"sm_80", "an A100", 108, 32, 2048, 164 * kib},
      {"sm_89", "an RTX 4090", 128, 24, 1536, 100 * kib},
      {"sm_100", "a B200", 148, 32, 2048, 228 * kib},
      {"sm_120", "an RTX 5090", 170, 24, 1536, 100 * kib}};
  const Card *found = std::ranges::find(cards, architecture, &Card::target);
  return found == std::end(cards) ? cards[0] : *found;
}

/// How many blocks the target's card runs at once, if registers are no limit. A
/// kernel that needs more to make progress would hang there.
static size_t getResidentLimit(const KernelDescription &kernel) {
  constexpr int64_t reservedBytes = 1 << 10;
  const Card &card = getCard(kernel.architecture);
  int64_t each =
      std::min({card.blocks, card.threads / kernel.threads,
                card.sharedBytes / (kernel.sharedBytes + reservedBytes)});
  return card.multiprocessors * std::max<int64_t>(each, 1);
}

/// How many turns may pass without a change to global memory. Nothing tells an
/// endless wait from a long one, so this is generous.
static size_t getIdleTurnLimit(size_t waitingBlocks) {
  return std::max<size_t>(1 << 14, 64 * waitingBlocks);
}

Status sim::runGrid(Launch &launch) {
  const int64_t total = launch.countBlocks();
  const size_t residentLimit = getResidentLimit(launch.kernel);
  if (launch.kernel.cooperative && std::cmp_greater(total, residentLimit))
    return makeError(ErrorKind::Launch,
                     "cannot launch '" + launch.kernel.name +
                         "': a grid barrier or a cooperative launch needs all "
                         "blocks to run at once, "
                         "and " +
                         getCard(launch.kernel.architecture).name +
                         " holds at most " + std::to_string(residentLimit) +
                         " of these, not " + std::to_string(total));

  const uint32_t size = launch.sites.clusterSize;
  std::deque<std::unique_ptr<Cluster>> waiting;
  std::unique_ptr<Cluster> finished;
  size_t idleTurns = 0;

  for (int64_t started = 0; started < total || !waiting.empty();) {
    std::unique_ptr<Cluster> cluster;
    if (started < total && (waiting.size() + 1) * size <= residentLimit) {
      cluster = std::exchange(finished, nullptr);
      if (!cluster)
        cluster = std::make_unique<Cluster>(launch);
      started += size;
      cluster->start(launch.isReversed ? total - started : started - size);
    } else {
      cluster = std::move(waiting.front());
      waiting.pop_front();
    }

    launch.progress = false;
    launch.othersWait = started == total && !waiting.empty();
    Block::Outcome outcome = cluster->run();
    if (outcome == Block::Outcome::Faulted)
      return cluster->getCurrent().takeFault();
    if (outcome == Block::Outcome::Finished) {
      finished = std::move(cluster);
      idleTurns = 0;
      continue;
    }
    size_t running = (waiting.size() + 1) * size;
    idleTurns = launch.progress ? 0 : idleTurns + 1;
    if (idleTurns > getIdleTurnLimit(running))
      return cluster->getCurrent().reportEndlessPoll(running, total - started);
    waiting.push_back(std::move(cluster));
  }
  return {};
}
