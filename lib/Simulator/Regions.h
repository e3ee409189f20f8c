//===- Regions.h - The global memory that a launch may touch --------------===//

#ifndef KERNEL_SIMULATOR_REGIONS_H
#define KERNEL_SIMULATOR_REGIONS_H

#include "kernel/Runtime/Description.h"

namespace kernelopt::sim {

/// An argument's span, a workspace or a constant table; or several that
/// overlap.
struct Region {
  /// Some thread of some block.
  struct User {
    uint32_t site = 0, thread = 0;
  };

  Address begin = 0, end = 0;
  bool writable = false;
  /// The non-coherent cache may be stale for the whole launch, whatever the
  /// barriers, so no region may have both of these.
  std::optional<User> writer = {}, nonCoherentReader = {};
};

class Regions {
public:
  /// Finds them in what the launcher passes, and takes no word of the code.
  Regions(const KernelDescription &kernel, const Grid &grid,
          std::span<const uint64_t> parameters,
          std::span<const std::span<const std::byte>> tables);

  /// The region that holds the byte at `address`, or null.
  Region *find(Address address);

  /// The bytes of all that may be written, one region after another.
  std::vector<std::byte> save() const;
  void restore(std::span<const std::byte> saved) const;

private:
  void add(Address begin, int64_t bytes, bool writable);
  void mergeOverlaps();

  /// Disjoint and ascending.
  std::vector<Region> regions;
};

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_REGIONS_H
