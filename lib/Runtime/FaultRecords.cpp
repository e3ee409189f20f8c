//===- FaultRecords.cpp - Where a GPU's kernels report their faults -------===//

#include "FaultRecords.h"

#include <algorithm>

using namespace kernelopt;

static uint32_t getState(FaultRecord &record) {
  return std::atomic_ref(record.state).load(std::memory_order_acquire);
}

Result<FaultRecord *> FaultRecords::acquire(const KernelDescription &kernel) {
  std::scoped_lock lock(mutex);
  for (Entry &entry : entries) {
    if (entry.isRetired && getState(*entry.record) == FaultRecord::Clear) {
      entry = {entry.record, kernel};
      return entry.record;
    }
  }
  if (spare.empty()) {
    constexpr size_t count = 1024;
    Result<FaultRecord *> memory = allocator(count);
    if (memory.failed())
      return memory;
    spare = {*memory, count};
  }
  entries.push_back({std::construct_at(spare.data()), kernel});
  spare = spare.subspan(1);
  hasEntries = true;
  return entries.back().record;
}

void FaultRecords::retire(const FaultRecord *record) {
  std::scoped_lock lock(mutex);
  for (Entry &entry : entries)
    entry.isRetired |= entry.record == record;
}

bool FaultRecords::poll() {
  if (!hasEntries)
    return false;
  constexpr size_t most = 64;
  std::scoped_lock lock(mutex);
  for (size_t left = std::min(most, entries.size()); left > 0; --left) {
    if (getState(*entries[next].record) == FaultRecord::Complete)
      return true;
    next = next + 1 == entries.size() ? 0 : next + 1;
  }
  return false;
}

Status FaultRecords::take() {
  std::scoped_lock lock(mutex);
  for (Entry &entry : entries) {
    if (getState(*entry.record) != FaultRecord::Complete)
      continue;
    Error fault = decodeFault(entry.kernel, *entry.record);
    // An assert writes none of these.
    entry.record->index = entry.record->extent = entry.record->cause = 0;
    std::atomic_ref(entry.record->state)
        .store(FaultRecord::Clear, std::memory_order_release);
    return fault;
  }
  return {};
}
