//===- FaultRecords.cpp - Where a GPU's kernels report their faults -------===//

#include "FaultRecords.h"

#include <algorithm>

using namespace kernelopt;

static uint32_t getState(FaultRecord &record) {
  return std::atomic_ref(record.state).load(std::memory_order_acquire);
}

Result<FaultRecord *> FaultRecords::acquire(const KernelDescription &kernel) {
  std::scoped_lock lock(mutex);
  for (Slot &slot : slots) {
    if (slot.isRetired && getState(*slot.record) == FaultRecord::Clear) {
      slot = {slot.record, kernel};
      return slot.record;
    }
  }
  if (spare.empty()) {
    constexpr size_t count = 1024;
    Result<FaultRecord *> memory = allocator(count);
    if (memory.failed())
      return memory;
    spare = {*memory, count};
  }
  slots.push_back({std::construct_at(spare.data()), kernel});
  spare = spare.subspan(1);
  hasSlots = true;
  return slots.back().record;
}

void FaultRecords::retire(const FaultRecord *record) {
  std::scoped_lock lock(mutex);
  for (Slot &slot : slots)
    slot.isRetired |= slot.record == record;
}

bool FaultRecords::glance() {
  if (!hasSlots)
    return false;
  constexpr size_t most = 64;
  std::scoped_lock lock(mutex);
  for (size_t left = std::min(most, slots.size()); left > 0; --left) {
    if (getState(*slots[next].record) == FaultRecord::Complete)
      return true;
    next = next + 1 == slots.size() ? 0 : next + 1;
  }
  return false;
}

Status FaultRecords::take() {
  std::scoped_lock lock(mutex);
  for (Slot &slot : slots) {
    if (getState(*slot.record) != FaultRecord::Complete)
      continue;
    Error fault = decodeFault(slot.kernel, *slot.record);
    // An assert writes none of these.
    slot.record->index = slot.record->extent = slot.record->cause = 0;
    std::atomic_ref(slot.record->state)
        .store(FaultRecord::Clear, std::memory_order_release);
    return fault;
  }
  return {};
}
