//===- PeerAccesses.cpp - Accesses to memory that a cluster shares --------===//

#include "Cluster.h"

#include "llvm/Support/FormatVariadic.h"

using namespace kernelopt;
using namespace kernelopt::sim;
using llvm::formatv;

bool Block::accessCluster(const Access &access, uint32_t target) {
  if (const char *absence =
          target == rank ? nullptr : cluster.findAbsence(target)) {
    hold(makeFault(formatv("{0} in the block of rank {1}, which {2}",
                           describe(access), target, absence),
                   access.site.location, "race"));
    return false;
  }

  uint64_t offset = access.address - sharedBase;
  if (const ClusterCell::User *other =
          cluster.touch(target, offset, {rank, access.mark})) {
    Error error = makeFault(
        formatv("{0} in the block of rank {1}, and no cluster barrier orders "
                "that with an access by the block of rank {2}",
                describe(access), target, other->rank),
        access.site.location, "race");
    addNote(error, launch.sites.accesses[other->mark.site].location,
            formatv("its thread {0} touches those bytes here",
                    uint32_t{other->mark.thread}));
    hold(std::move(error));
    return false;
  }
  if (target == rank)
    return accessShared(access);

  // This block's threads can also race with each other there.
  Cell *cells = peerCells.find(getPeerAddress(offset, target) >> sharedShift);
  return checkRaces(access, cells, sharedShift) &&
         performShared(access, cluster.getBlock(target));
}

void Block::reportEarlyEnd(uint32_t visitor, Mark mark) {
  const AccessSite &site = launch.sites.accesses[mark.site];
  hold(makeFault(
      formatv("the block of rank {0} touches '{1}' in the block of rank {2}, "
              "which may have ended",
              visitor, launch.sites.buffers[site.buffer].label, rank),
      site.location, "race"));
}
