//===- AcceptedValues.h - The last launch values that met the requires ----===//

#ifndef KERNEL_RUNTIME_ACCEPTEDVALUES_H
#define KERNEL_RUNTIME_ACCEPTEDVALUES_H

#include "kernel/Runtime/Expression.h"

#include <atomic>
#include <vector>

namespace kernelopt {

/// One kernel's requires depend only on the grid, the scalars, the extents and
/// the strides, which seldom change from a launch to the next.
///
/// No thread waits for another: one that finds it in use goes without.
class AcceptedValues {
public:
  /// The arguments must be of the kernel's kinds and ranks.
  bool matches(const Grid &grid, std::span<const Argument> arguments);
  void remember(const Grid &grid, std::span<const Argument> arguments);

private:
  std::atomic_flag isInUse;
  std::vector<int64_t> values;
};

} // namespace kernelopt

#endif // KERNEL_RUNTIME_ACCEPTEDVALUES_H
