//===- FaultRecords.h - Where a GPU's kernels report their faults ---------===//
//
// Each loaded kernel that can fault has one record in host memory that the GPU
// can write. Its address never changes, so a replayed graph reports there too,
// and the host can look at it without calling the driver.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_RUNTIME_FAULTRECORDS_H
#define KERNEL_LIB_RUNTIME_FAULTRECORDS_H

#include "kernel/Runtime/Fault.h"

#include <atomic>
#include <mutex>

namespace kernelopt {

class FaultRecords {
public:
  /// Gives `count` records' worth of memory that the device can write.
  using Allocator = Result<FaultRecord *> (*)(size_t count);

  explicit FaultRecords(Allocator allocator) : allocator(allocator) {}

  Result<FaultRecord *> acquire(const KernelDescription &kernel);
  /// The kernel will not run again. A fault that it left can still be taken.
  void retire(const FaultRecord *record);

  /// Looks at a bounded number of records, going on from where it last stopped,
  /// so that a launch costs the same however many kernels are loaded.
  bool poll();
  /// Decodes and clears one complete record.
  Status take();

private:
  struct Entry {
    FaultRecord *record;
    KernelDescription kernel;
    bool isRetired = false;
  };

  Allocator allocator;
  std::mutex mutex;
  std::vector<Entry> entries;
  /// Saves locking where no kernel can fault.
  std::atomic<bool> hasEntries = false;
  std::span<FaultRecord> spare;
  size_t next = 0;
};

} // namespace kernelopt

#endif // KERNEL_LIB_RUNTIME_FAULTRECORDS_H
