//===- Architecture.h - The GPUs that can be targeted ---------------------===//

#ifndef KERNEL_HARDWARE_ARCHITECTURE_H
#define KERNEL_HARDWARE_ARCHITECTURE_H

#include "mlir/IR/Location.h"

namespace mlir::kernel {

constexpr unsigned warpSize = 32;
/// The most bytes that one instruction moves for one thread.
constexpr int64_t widestVectorBytes = 16;
/// The alignment of the block's shared memory, and the most that a buffer
/// needs.
constexpr int64_t sharedAlignment = 1024;

/// What only some GPUs can do. Passes ask for these, never for a version.
enum class Feature : uint8_t {
  /// Conversions to and from 8-bit floats.
  Float8,
  /// `mma.sync` on them. Elsewhere ptxas would only widen the operands.
  Float8Mma,
  Bfloat16Atomics,
  Clusters,
  /// `griddepcontrol`, which lets a kernel start before the last has ended.
  DependentLaunch,
  /// `mbarrier.try_wait`, which sleeps where `test_wait` must spin.
  TryWait,
  Stmatrix,
  TMA,
  /// `tensormap.replace`, which builds a tensor map on the device.
  DeviceTensorMaps,
  Wgmma,
};

/// Their names in `#kernel.target`, in the order of the enumeration.
ArrayRef<StringLiteral> getFeatureNames();

struct Architecture {
  StringRef name;
  /// 90 for sm_90a.
  unsigned capability;
  /// The oldest PTX that has the target: 80 for 8.0.
  unsigned ptxVersion;
  /// The most shared memory that one block may have.
  int64_t sharedBytes;
  int64_t threadsPerMultiprocessor;
  /// One bit for each `Feature`.
  uint32_t features;

  bool has(Feature feature) const { return features >> unsigned(feature) & 1; }

  static ArrayRef<Architecture> getAll();
  /// Null if there is none by that name.
  static const Architecture *find(StringRef name);
  /// As `find`, with an error that lists the choices.
  static const Architecture *findOrReport(StringRef name, Location location);
};

} // namespace mlir::kernel

#endif // KERNEL_HARDWARE_ARCHITECTURE_H
