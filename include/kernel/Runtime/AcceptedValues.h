//===- AcceptedValues.h - The last launch values that were accepted -------===//

#ifndef KERNEL_RUNTIME_ACCEPTEDVALUES_H
#define KERNEL_RUNTIME_ACCEPTEDVALUES_H

#include "kernel/Runtime/Expression.h"

#include <atomic>
#include <vector>

namespace kernelopt {

/// All of a launch but its buffers' addresses. The rest seldom changes from one
/// launch of a kernel to the next, and then need not be checked again.
///
/// No thread waits for another: one that finds it in use goes without.
class AcceptedValues {
public:
  bool matches(const Grid &grid, std::span<const Argument> arguments);
  void remember(const Grid &grid, std::span<const Argument> arguments);

private:
  std::atomic_flag isInUse;
  std::vector<int64_t> values;
};

} // namespace kernelopt

#endif // KERNEL_RUNTIME_ACCEPTEDVALUES_H
