//===- Fibers.cpp - Threads that take turns -------------------------------===//

#include "Fibers.h"

#include "llvm/Support/Compiler.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <sys/mman.h>
#include <unistd.h>

using namespace kernelopt::sim;

/// Tops that were all page-aligned would share a few sets of the cache, so each
/// is moved down by up to this much.
constexpr size_t stagger = 4096;

std::unique_ptr<Stacks> Stacks::create(size_t count, size_t bytes) {
  auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  size_t pitch = page + llvm::alignTo(bytes + stagger, page);
  void *memory = mmap(nullptr, count * pitch, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK,
                      /*fd=*/-1, /*offset=*/0);
  if (memory == MAP_FAILED)
    return nullptr;
  std::unique_ptr<Stacks> stacks(
      new Stacks(static_cast<std::byte *>(memory), count, bytes, pitch));
  for (size_t number = 0; number < count; ++number)
    if (mprotect(stacks->memory + number * pitch, page, PROT_NONE) != 0)
      return nullptr;
  return stacks;
}

Stacks::~Stacks() { munmap(memory, count * pitch); }

std::byte *Stacks::getTop(size_t number) const {
  constexpr size_t fiveLines = 320;
  return memory + (number + 1) * pitch - number * fiveLines % stagger;
}

std::unique_ptr<Stacks> StackPool::acquire(size_t count, size_t bytes) {
  std::unique_ptr<Stacks> stacks;
  if (std::scoped_lock lock(mutex); !idle.empty()) {
    stacks = std::move(idle.back());
    idle.pop_back();
  }
  if (stacks && stacks->holds(count, bytes))
    return stacks;
  stacks.reset();
  return Stacks::create(count, llvm::PowerOf2Ceil(bytes));
}

void StackPool::release(std::unique_ptr<Stacks> stacks) {
  std::scoped_lock lock(mutex);
  idle.push_back(std::move(stacks));
}

void Fiber::start(const Stacks &stacks, size_t number, Body body,
                  void *argument) {
  top = stacks.getTop(number);
  this->body = body;
  this->argument = argument;
  // The last fiber here left its frames behind.
  __asan_unpoison_memory_region(top - stacks.getBytes(), stacks.getBytes());
  context =
      boost::context::detail::make_fcontext(top, stacks.getBytes(), enter);
}

void Fiber::enter(boost::context::detail::transfer_t transfer) {
  auto &fiber = *static_cast<Fiber *>(transfer.data);
  fiber.caller = transfer.fctx;
  fiber.body(fiber.argument);
}

void Fiber::save(std::vector<std::byte> &store) const {
  __asan_unpoison_memory_region(getBottom(), top - getBottom());
  store.insert(store.end(), getBottom(), top);
}

const std::byte *Fiber::restore(const std::byte *store) const {
  const std::byte *end = store + (top - getBottom());
  __asan_unpoison_memory_region(getBottom(), top - getBottom());
  std::copy(store, end, getBottom());
  return end;
}
