//===- Fault.h - What a kernel leaves behind when a check fails -----------===//

#ifndef KERNEL_RUNTIME_FAULT_H
#define KERNEL_RUNTIME_FAULT_H

#include "kernel/Runtime/Description.h"

namespace kernelopt {

/// Starts as zeros. The first thread to fault takes `state` to `Claimed`, fills
/// in the rest, and releases `state` as `Complete`.
struct alignas(64) FaultRecord {
  enum State : uint32_t { Clear, Claimed, Complete };

  uint32_t state = Clear;
  uint32_t site = 0;
  std::array<uint32_t, 3> block = {};
  /// The row-major number of the element in its tile.
  uint32_t element = 0;
  int64_t index = 0;
  int64_t extent = 0;
  /// As in `kernel.guard`.
  uint32_t cause = 0;
};

/// The fault that a complete record tells of.
Error decodeFault(const KernelDescription &kernel, const FaultRecord &record);

} // namespace kernelopt

#endif // KERNEL_RUNTIME_FAULT_H
