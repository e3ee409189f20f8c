//===- GridRaces.h - Finding races between blocks -------------------------===//
//
// A block's time counts its writes. A release leaves the block's vector clock,
// with its own time, at the location, and an acquire joins that into its own.
// An earlier access is ordered if the block's clock has passed that access's
// time. So a missing acquire or release is found although every write is
// visible at once here.
//
// Each granule of written memory keeps lists of who has touched it since its
// bits last changed by a store. Those are its cell. No cell or list is ever
// changed, so the granules of one tile share theirs, and only the first of them
// takes any work.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_SIMULATOR_GRIDRACES_H
#define KERNEL_SIMULATOR_GRIDRACES_H

#include "Hooks.h"
#include "VectorClock.h"
#include "kernel/Runtime/Description.h"

#include "llvm/ADT/DenseMap.h"

namespace kernelopt::sim {

/// A block that is running.
struct Participant {
  uint32_t number = 0;
  VectorClock clock = {};
};

class GridRaces {
public:
  /// One instruction's access to writable memory, once it has been made.
  struct Event {
    Participant &block;
    const Registers &thread;
    uint32_t site;
    Address address;
    /// What the bytes held before.
    const std::byte *old;
  };

  struct Race {
    Address address;
    uint32_t block, site;
  };

  GridRaces(const KernelDescription &kernel, const Sites &sites);

  bool watches(const AccessSite &site) const {
    return buffers[site.buffer].canRace || buffers[site.buffer].orders;
  }
  bool releases(const AccessSite &site) const {
    return site.releases && buffers[site.buffer].orders;
  }
  /// Whether any atomic can order two blocks.
  bool hasProtocol() const;
  /// Whether it has stopped, for want of memory.
  bool isFull() const;

  /// Gives the earlier access that this one races with, if there is one.
  std::optional<Race> record(const Event &event);

  /// What a block passes on at a cluster barrier, which `thread` has just
  /// counted as a write.
  static VectorClock arrive(const Participant &block, const Registers &thread);

private:
  /// The place of a list's first visit in `visits`; 0 if it is empty. Later
  /// visits have higher places.
  using List = uint32_t;

  struct Visit {
    uint32_t block = 0, time = 0, site = 0;
    List next = 0;

    bool operator==(const Visit &) const = default;
  };

  struct Cell {
    /// These are all of the bits that it now holds.
    List stores = 0;
    List loads = 0, atomics = 0, unordered = 0;
    /// What came before those stores, and so must come before any more.
    List older = 0;

    bool operator==(const Cell &) const = default;
  };
  static constexpr uint64_t pageCells = 1024;
  /// Each is a place in `cells`.
  using Page = std::array<uint32_t, pageCells>;

  /// What a site's last access, which did not race, made of a cell.
  struct Transition {
    uint32_t block = 0, time = 0, from = ~0U;
    bool changes = false;
    uint32_t to = 0;
  };

  struct BufferUse {
    unsigned granuleShift = 0;
    bool canRace = false;
    /// Whether its atomics can be part of a protocol.
    bool orders = false;
    uint64_t lastNumber = ~uint64_t{0};
    Page *lastPage = nullptr;
  };

  uint32_t &find(BufferUse &buffer, Address address);
  List push(Visit visit, List next);
  /// Adds to a list that only has to show one unordered visit, if it has any.
  List add(Visit visit, List list, bool keepsAll);
  /// A visit in the list, past the place `seen`, that `block` does not follow.
  const Visit *findUnordered(List list, const Participant &block,
                             List seen = 0) const;
  /// In these, the block has seen the effect of the atomics up to `seen`.
  const Visit *load(Cell &cell, const Participant &block, Visit visit,
                    List seen);
  const Visit *store(Cell &cell, const Participant &block, Visit visit,
                     List seen, bool changes);
  const Visit *touch(Cell &cell, const Event &event, Address address,
                     bool changes);
  void synchronize(const Event &event);

  const Sites &sites;
  std::vector<BufferUse> buffers;
  /// Whether anything can order two blocks, and whether any block polls.
  bool hasOrder = false, hasPolls = false;

  std::vector<Visit> visits = {{}};
  std::vector<Cell> cells = {{}};
  /// For each site, the visit that it made last, and its last transition.
  std::vector<List> recent;
  std::vector<Transition> transitions;
  /// By the address of their first byte.
  llvm::DenseMap<Address, std::unique_ptr<Page>> pages;
  /// The atomics on a granule that a block has seen the effect of.
  llvm::DenseMap<std::pair<Address, uint32_t>, List> observed;
  llvm::DenseMap<Address, VectorClock> released;
};

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_GRIDRACES_H
