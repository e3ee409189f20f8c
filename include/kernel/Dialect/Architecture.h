//===- Architecture.h - The GPUs that can be targeted ---------------------===//

#ifndef KERNEL_DIALECT_ARCHITECTURE_H
#define KERNEL_DIALECT_ARCHITECTURE_H

#include "mlir/IR/Location.h"

namespace mlir::kernel {

struct Architecture {
  StringRef name;
  /// 90 for sm_90a.
  unsigned capability;
  /// The oldest PTX that has the target: 80 for 8.0.
  unsigned ptxVersion;
  /// The most shared memory that one block may have.
  int64_t sharedBytes;
  int64_t threadsPerMultiprocessor;

  bool hasWgmma() const { return capability == 90; }
  /// Elsewhere ptxas would only convert the operands to halves.
  bool hasFloat8Mma() const { return capability == 89 || capability == 120; }

  static ArrayRef<Architecture> getAll();
  /// Null if there is none by that name.
  static const Architecture *find(StringRef name);
  /// As `find`, with an error that lists the choices.
  static const Architecture *findOrReport(StringRef name, Location location);
};

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_ARCHITECTURE_H
