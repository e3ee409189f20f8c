//===- VectorClock.h - What one block has learned of the others -----------===//

#ifndef KERNEL_SIMULATOR_VECTORCLOCK_H
#define KERNEL_SIMULATOR_VECTORCLOCK_H

#include <cstdint>
#include <memory>

namespace kernelopt::sim {

/// A time for each block, at first 0. It is a tree whose unchanged parts are
/// shared between copies, so a chain of n releases takes n log n memory.
class VectorClock {
public:
  uint32_t get(uint32_t block) const;
  /// Each of these takes the later time.
  void raise(uint32_t block, uint32_t time);
  void join(const VectorClock &other);

private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  static Tree join(const Tree &first, const Tree &second);

  Tree root;
};

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_VECTORCLOCK_H
