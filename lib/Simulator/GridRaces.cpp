//===- GridRaces.cpp - Finding races between blocks -----------------------===//

#include "GridRaces.h"

#include "kernel/Dialect/KernelDialect.h"

#include <cstring>

using namespace kernelopt;
using namespace kernelopt::sim;
using Kind = AccessSite::Kind;

/// A write has the even time that it begins, and the loads after it the next.
static uint32_t getTime(const Registers &thread, Kind kind) {
  return 2 * thread.writes + (kind == Kind::Load);
}

GridRaces::GridRaces(const KernelDescription &kernel, const Sites &sites)
    : sites(sites), buffers(sites.buffers.size()),
      recent(sites.accesses.size()), transitions(sites.accesses.size()) {
  struct Summary {
    uint32_t granule = widestAccess;
    bool loads = false, stores = false, atomics = false, unordered = false;
    bool polls = false, acquires = false;
  };
  // Buffers that may overlap are all taken as one.
  std::vector<Summary> summaries(buffers.size());
  auto summarize = [&](size_t buffer) -> Summary & {
    return summaries[kernel.mayAlias ? 0 : buffer];
  };
  for (const AccessSite &site : sites.accesses) {
    if (site.shared || site.nonCoherent)
      continue;
    Summary &summary = summarize(site.buffer);
    summary.granule = std::min(summary.granule, site.bytes);
    summary.loads |= site.kind == Kind::Load && !site.polls;
    summary.atomics |= site.kind == Kind::Atomic;
    (site.interleave ? summary.unordered : summary.stores) |=
        site.kind == Kind::Store;
    summary.polls |= site.polls;
    summary.acquires |= site.acquires;
  }
  for (auto [number, buffer] : llvm::enumerate(buffers)) {
    const Summary &summary = summarize(number);
    buffer.granuleShift = std::countr_zero(summary.granule);
    buffer.canRace = summary.stores ||
                     summary.loads + summary.atomics + summary.unordered > 1;
    // Triton's atomics acquire by default. Where no block ever looks at the
    // buffer, they order the blocks only as they happen to run.
    buffer.orders = summary.polls && summary.acquires;
    hasPolls |= summary.polls;
  }
  hasOrder = hasProtocol() || sites.clusterSize > 1;
}

bool GridRaces::hasProtocol() const {
  return llvm::any_of(buffers, std::mem_fn(&BufferUse::orders));
}

bool GridRaces::isFull() const {
  constexpr uint64_t mostBytes = uint64_t{4} << 30;
  return pages.size() * sizeof(Page) + visits.size() * sizeof(Visit) +
             cells.size() * sizeof(Cell) >
         mostBytes;
}

uint32_t &GridRaces::find(BufferUse &buffer, Address address) {
  uint64_t granule = address >> buffer.granuleShift;
  if (granule / pageCells != buffer.lastNumber) {
    buffer.lastNumber = granule / pageCells;
    // Neighbours may differ in their granules, which the low bits tell apart.
    std::unique_ptr<Page> &page =
        pages[(buffer.lastNumber * pageCells << buffer.granuleShift) +
              buffer.granuleShift];
    if (!page)
      page = std::make_unique<Page>();
    buffer.lastPage = page.get();
  }
  return (*buffer.lastPage)[granule % pageCells];
}

GridRaces::List GridRaces::push(Visit visit, List next) {
  visit.next = next;
  List &last = recent[visit.site];
  if (!last || visits[last] != visit) {
    last = visits.size();
    visits.push_back(visit);
  }
  return last;
}

GridRaces::List GridRaces::add(Visit visit, List list, bool keepsAll) {
  const Visit &first = visits[list];
  if (list && first.block == visit.block)
    return !keepsAll || first.time == visit.time ? list
                                                 : push(visit, first.next);
  // With no order, any block differs from one of two.
  return !keepsAll && first.next ? list : push(visit, list);
}

const GridRaces::Visit *
GridRaces::findUnordered(List list, const Participant &block, List seen) const {
  for (; list > seen; list = visits[list].next)
    if (const Visit &visit = visits[list];
        visit.block != block.number &&
        block.clock.get(visit.block) <= visit.time)
      return &visit;
  return nullptr;
}

const GridRaces::Visit *GridRaces::load(Cell &cell, const Participant &block,
                                        Visit visit, List seen) {
  // It is enough to follow any one of several equal stores.
  List store = cell.stores;
  while (store && visits[store].block != block.number &&
         block.clock.get(visits[store].block) <= visits[store].time)
    store = visits[store].next;
  if (cell.stores && !store)
    return &visits[cell.stores];
  if (const Visit *other = findUnordered(cell.unordered, block))
    return other;
  if (const Visit *other = findUnordered(cell.atomics, block, seen))
    return other;
  cell.loads = add(visit, cell.loads, hasOrder);
  return nullptr;
}

const GridRaces::Visit *GridRaces::store(Cell &cell, const Participant &block,
                                         Visit visit, List seen, bool changes) {
  if (!changes && cell.stores && !cell.atomics && !cell.unordered) {
    if (const Visit *other = findUnordered(cell.older, block))
      return other;
    // A block's first matters to loads, and its last to other stores.
    List rest = visits[cell.stores].next;
    bool hasTwo = rest && visits[rest].block == block.number &&
                  visits[cell.stores].block == block.number;
    cell.stores = push(visit, hasTwo ? rest : cell.stores);
    return nullptr;
  }

  for (List list : {cell.stores, cell.loads, cell.unordered})
    if (const Visit *other = findUnordered(list, block))
      return other;
  if (const Visit *other = findUnordered(cell.atomics, block, seen))
    return other;
  List older = 0;
  for (List list : {cell.stores, cell.unordered, cell.loads}) {
    if (!older)
      older = std::exchange(list, 0);
    for (; list; list = visits[list].next)
      older = push(visits[list], older);
  }
  for (List list = cell.atomics; list; list = visits[list].next)
    if (visits[list].block == block.number)
      older = push(visits[list], older);
  cell = {.stores = push(visit, 0), .older = older};
  return nullptr;
}

const GridRaces::Visit *GridRaces::touch(Cell &cell, const Event &event,
                                         Address address, bool changes) {
  const AccessSite &site = sites.accesses[event.site];
  const Participant &block = event.block;
  Visit visit = {block.number, getTime(event.thread, site.kind), event.site};
  // One location's accesses have one order, so a block that has seen what some
  // atomics did follows them there, with no acquire.
  if (site.polls && cell.atomics)
    observed[{address, block.number}] = cell.atomics;
  List seen = cell.atomics ? observed.lookup({address, block.number}) : 0;
  if (site.kind == Kind::Load)
    return site.polls ? nullptr : load(cell, block, visit, seen);
  if (site.kind == Kind::Store && !site.interleave)
    return store(cell, block, visit, seen, changes);

  bool isAtomic = site.kind == Kind::Atomic;
  if (const Visit *other = findUnordered(cell.stores, block))
    return other;
  if (const Visit *other = isAtomic ? findUnordered(cell.unordered, block)
                                    : findUnordered(cell.atomics, block, seen))
    return other;
  // A poll that changes nothing is to atomics what a volatile load is to loads.
  if (site.polls && !changes)
    return nullptr;
  if (const Visit *other = findUnordered(cell.loads, block))
    return other;
  List &list = isAtomic ? cell.atomics : cell.unordered;
  list = add(visit, list, hasOrder || hasPolls);
  return nullptr;
}

void GridRaces::synchronize(const Event &event) {
  const AccessSite &site = sites.accesses[event.site];
  // Any atomic passes on what others have released, and a store does not.
  if (site.kind == Kind::Store && !released.empty())
    for (uint32_t byte = 0; byte < site.bytes; byte += sizeof(uint16_t))
      released.erase(event.address + byte);
  if (site.acquires)
    if (auto found = released.find(event.address); found != released.end())
      event.block.clock.join(found->second);
  if (!site.releases ||
      (site.atomic == mlir::kernel::AtomicKind::CompareAndSwap &&
       std::memcmp(event.old, &event.thread.data[1], site.bytes) != 0))
    return;
  VectorClock &clock = released[event.address];
  clock.join(event.block.clock);
  clock.raise(event.block.number, getTime(event.thread, site.kind) + 1);
}

std::optional<GridRaces::Race> GridRaces::record(const Event &event) {
  const AccessSite &site = sites.accesses[event.site];
  BufferUse &buffer = buffers[site.buffer];
  uint32_t granule = 1U << buffer.granuleShift;
  uint32_t block = event.block.number, time = getTime(event.thread, site.kind);
  Transition &last = transitions[event.site];
  // An access is aligned, and so lies in one page.
  uint32_t *place = buffer.canRace ? &find(buffer, event.address) : nullptr;
  for (uint32_t byte = 0; place && byte < site.bytes;
       byte += granule, ++place) {
    Address address = event.address + byte;
    bool changes =
        site.kind != Kind::Load && (cells[*place].stores || site.polls) &&
        std::memcmp(event.old + byte, reinterpret_cast<const void *>(address),
                    granule) != 0;
    if (last.from != *place || last.block != block || last.time != time ||
        last.changes != changes || (hasPolls && cells[*place].atomics)) {
      Cell cell = cells[*place];
      if (const Visit *other = touch(cell, event, address, changes))
        return Race{address, other->block, other->site};
      last = {block, time, *place, changes, *place};
      if (cell != cells[*place]) {
        last.to = cells.size();
        cells.push_back(cell);
      }
    }
    *place = last.to;
  }
  if (buffer.orders)
    synchronize(event);
  return std::nullopt;
}

VectorClock GridRaces::arrive(const Participant &block,
                              const Registers &thread) {
  VectorClock clock = block.clock;
  clock.raise(block.number, getTime(thread, Kind::Store));
  return clock;
}
