//===- WarpOperations.cpp - Shuffles, votes and reductions ----------------===//

#include "WarpOperations.h"

using namespace kernelopt;
using namespace kernelopt::sim;

using Kind = SyncSite::Kind;

/// The lane that `thread` reads, by the PTX manual's section on `shfl.sync`.
static int getSource(Kind kind, const Thread &thread) {
  constexpr int laneBits = warpSize - 1;
  int lane = static_cast<int>(thread.threadId) & laneBits;
  int operand = static_cast<int>(thread.lane) & laneBits;
  int segment = static_cast<int>(thread.clamp >> 8) & laneBits;
  int first = lane & segment;
  int bound = first | (static_cast<int>(thread.clamp) & laneBits & ~segment);
  if (kind == Kind::ShuffleUp)
    return lane - operand >= bound ? lane - operand : lane;
  int source = first | (operand & ~segment);
  if (kind != Kind::ShuffleIndex)
    source = kind == Kind::ShuffleDown ? lane + operand : lane ^ operand;
  return source <= bound ? source : lane;
}

static void shuffle(Kind kind, std::span<Thread> lanes) {
  std::array<uint32_t, warpSize> values;
  values.fill(junk * 0x01010101U);
  for (auto [lane, thread] : llvm::enumerate(lanes))
    if (thread.state != Thread::State::Exited)
      values[lane] = thread.value;
  for (Thread &thread : lanes)
    thread.value = values[getSource(kind, thread)];
}

static uint32_t combine(Kind kind, uint32_t a, uint32_t b) {
  bool less = static_cast<int32_t>(a) < static_cast<int32_t>(b);
  switch (kind) {
  case Kind::Add:
    return a + b;
  case Kind::Min:
    return less ? a : b;
  case Kind::Max:
    return less ? b : a;
  case Kind::UMin:
    return std::min(a, b);
  case Kind::UMax:
    return std::max(a, b);
  case Kind::And:
    return a & b;
  case Kind::Ballot:
  case Kind::Or:
    return a | b;
  case Kind::Xor:
    return a ^ b;
  default:
    llvm_unreachable("not a reduction");
  }
}

static void reduce(Kind kind, std::span<Thread> lanes) {
  std::optional<uint32_t> total;
  for (auto [lane, thread] : llvm::enumerate(lanes)) {
    if (thread.state == Thread::State::Exited)
      continue;
    uint32_t value = kind == Kind::Ballot ? thread.value << lane : thread.value;
    total = total ? combine(kind, *total, value) : value;
  }
  for (Thread &thread : lanes)
    thread.value = total.value_or(0);
}

void sim::exchange(Kind kind, std::span<Thread> lanes) {
  if (llvm::is_contained({Kind::ShuffleButterfly, Kind::ShuffleIndex,
                          Kind::ShuffleUp, Kind::ShuffleDown},
                         kind))
    shuffle(kind, lanes);
  else
    reduce(kind, lanes);
}
