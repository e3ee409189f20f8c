//===- Atomics.cpp - What `atom` does to memory ---------------------------===//

#include "Atomics.h"

#include "NarrowFloats.h"
#include "kernel/Dialect/KernelDialect.h"

#include <atomic>
#include <cstring>

using namespace kernelopt;
using namespace kernelopt::sim;

using mlir::kernel::AtomicKind;

static uint64_t add(const AccessSite &site, uint64_t a, uint64_t b) {
  switch (site.type) {
  case ElementType::F16:
    return f16.encode(f16.decode(a) + f16.decode(b));
  case ElementType::BF16:
    return bf16.encode(bf16.decode(a) + bf16.decode(b));
  case ElementType::F32: {
    // By the PTX manual's section on `atom`, only global memory flushes.
    auto flush = [&](float x) { return site.shared ? x : flushSubnormal(x); };
    auto read = [&](uint32_t x) { return flush(std::bit_cast<float>(x)); };
    return std::bit_cast<uint32_t>(flush(read(a) + read(b)));
  }
  case ElementType::F64:
    return std::bit_cast<uint64_t>(std::bit_cast<double>(a) +
                                   std::bit_cast<double>(b));
  default:
    return a + b;
  }
}

template <typename T>
static T combine(const AccessSite &site, T old, T operand, T expected) {
  using Signed = std::make_signed_t<T>;
  switch (site.atomic) {
  case AtomicKind::Add:
    return add(site, old, operand);
  case AtomicKind::Max:
    return std::max<Signed>(old, operand);
  case AtomicKind::Min:
    return std::min<Signed>(old, operand);
  case AtomicKind::UMax:
    return std::max(old, operand);
  case AtomicKind::UMin:
    return std::min(old, operand);
  case AtomicKind::And:
    return old & operand;
  case AtomicKind::Or:
    return old | operand;
  case AtomicKind::Xor:
    return old ^ operand;
  case AtomicKind::Exchange:
    return operand;
  case AtomicKind::CompareAndSwap:
    return old == expected ? operand : old;
  }
  llvm_unreachable("unknown atomic");
}

template <typename T>
static bool update(const AccessSite &site, std::byte *memory,
                   Registers &thread) {
  std::array<T, widestAccess / sizeof(T)> elements;
  std::memcpy(elements.data(), thread.data.data(), widestAccess);
  bool changes = false;
  for (size_t i = 0; i < site.bytes / sizeof(T); ++i) {
    std::atomic_ref<T> word(reinterpret_cast<T *>(memory)[i]);
    T old = word.load(), updated;
    do
      updated = combine<T>(site, old, elements[i], thread.data[1]);
    while (!word.compare_exchange_weak(old, updated));
    elements[i] = old;
    changes |= updated != old;
  }
  std::memcpy(thread.data.data(), elements.data(), site.bytes);
  return changes;
}

bool sim::performAtomic(const AccessSite &site, std::byte *memory,
                        Registers &thread) {
  // Only floats come in vectors.
  if (site.bytes == sizeof(uint16_t) || site.type == ElementType::F16 ||
      site.type == ElementType::BF16)
    return update<uint16_t>(site, memory, thread);
  if (site.bytes == sizeof(uint32_t) || site.type == ElementType::F32)
    return update<uint32_t>(site, memory, thread);
  return update<uint64_t>(site, memory, thread);
}
