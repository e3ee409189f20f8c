//===- Scratch.h - A short array that needs no allocation -----------------===//

#ifndef KERNEL_RUNTIME_SCRATCH_H
#define KERNEL_RUNTIME_SCRATCH_H

#include <memory>
#include <span>

namespace kernelopt {

/// Uninitialised room for plain values, on the stack unless there are many. A
/// launch needs several such arrays, and would spend a tenth of its time in
/// `malloc` for them.
template <typename T, size_t inlineCount = 64>
class Scratch : public std::span<T> {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  explicit Scratch(size_t count) {
    if (count > inlineCount)
      heap = std::make_unique<T[]>(count);
    std::span<T>::operator=(
        {heap ? heap.get() : reinterpret_cast<T *>(stack), count});
  }
  Scratch(const Scratch &) = delete;

private:
  std::unique_ptr<T[]> heap;
  alignas(T) std::byte stack[inlineCount * sizeof(T)];
};

} // namespace kernelopt

#endif // KERNEL_RUNTIME_SCRATCH_H
