//===- Fibers.h - Threads that take turns ---------------------------------===//

#ifndef KERNEL_SIMULATOR_FIBERS_H
#define KERNEL_SIMULATOR_FIBERS_H

#include "kernel/Runtime/Error.h"

#include <boost/context/detail/fcontext.hpp>

#include <mutex>
#include <vector>

namespace kernelopt::sim {

/// One block's worth of stacks, each above a page that cannot be touched. Only
/// the pages that get used take memory.
class Stacks {
public:
  /// Null if the system has no room for them.
  static std::unique_ptr<Stacks> create(size_t count, size_t bytes);
  Stacks(const Stacks &) = delete;
  Stacks &operator=(const Stacks &) = delete;
  ~Stacks();

  bool holds(size_t count, size_t bytes) const {
    return count <= this->count && bytes <= this->bytes;
  }
  std::byte *getTop(size_t number) const;
  size_t getBytes() const { return bytes; }

private:
  Stacks(std::byte *memory, size_t count, size_t bytes, size_t pitch)
      : memory(memory), count(count), bytes(bytes), pitch(pitch) {}

  std::byte *memory;
  size_t count, bytes, pitch;
};

/// Keeps stacks from one launch to the next, since guarding them takes a system
/// call each. It may be used from several threads.
class StackPool {
public:
  std::unique_ptr<Stacks> acquire(size_t count, size_t bytes);
  void release(std::unique_ptr<Stacks> stacks);

private:
  std::mutex mutex;
  std::vector<std::unique_ptr<Stacks>> idle;
};

/// A fiber is never unwound: what is on its stack when it last pauses must not
/// need a destructor.
class Fiber {
public:
  /// Must not return.
  using Body = void (*)(void *);

  void start(const Stacks &stacks, size_t number, Body body, void *argument);

  /// Runs the fiber until it pauses.
  void resume() {
    context = boost::context::detail::jump_fcontext(context, this).fctx;
  }
  /// Called by the fiber, to return from `resume`.
  void pause() {
    caller = boost::context::detail::jump_fcontext(caller, nullptr).fctx;
  }

  /// Copies the stack of a paused fiber to the end of `store`, so that another
  /// fiber can use its place.
  void save(std::vector<std::byte> &store) const;
  /// Undoes `save`, and returns the end of what it read.
  const std::byte *restore(const std::byte *store) const;

private:
  static void enter(boost::context::detail::transfer_t transfer);
  /// The lowest byte in use.
  std::byte *getBottom() const { return static_cast<std::byte *>(context); }

  boost::context::detail::fcontext_t context = nullptr, caller = nullptr;
  std::byte *top = nullptr;
  Body body = nullptr;
  void *argument = nullptr;
};

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_FIBERS_H
