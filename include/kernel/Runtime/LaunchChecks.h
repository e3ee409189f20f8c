//===- LaunchChecks.h - What every launch must satisfy --------------------===//

#ifndef KERNEL_RUNTIME_LAUNCHCHECKS_H
#define KERNEL_RUNTIME_LAUNCHCHECKS_H

#include "kernel/Runtime/AcceptedValues.h"
#include "kernel/Runtime/Description.h"

namespace kernelopt {

/// Workspaces lie this far apart, and so must the memory that holds them be
/// aligned.
constexpr int64_t workspaceAlignment = 256;

/// Where a launch's workspaces lie in their one allocation. Those that must be
/// zeroed come first.
struct WorkspaceLayout {
  std::vector<int64_t> offsets;
  int64_t zeroedBytes = 0;
  int64_t bytes = 0;
};

/// Checks the grid, each argument, their overlaps and the kernel's requires.
Result<WorkspaceLayout> checkLaunch(const KernelDescription &kernel,
                                    const Grid &grid,
                                    std::span<const Argument> arguments,
                                    AcceptedValues *accepted = nullptr);

/// Whether the bytes that two buffers span meet.
bool spansOverlap(const Argument &first, const Argument &second);

inline bool isEmpty(const Grid &grid) {
  return grid[0] == 0 || grid[1] == 0 || grid[2] == 0;
}

} // namespace kernelopt

#endif // KERNEL_RUNTIME_LAUNCHCHECKS_H
