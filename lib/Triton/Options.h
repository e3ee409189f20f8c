//===- Options.h - How Triton would have compiled and launched a module ---===//

#ifndef KERNEL_LIB_TRITON_OPTIONS_H
#define KERNEL_LIB_TRITON_OPTIONS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kernel {

constexpr StringLiteral tritonOptionsAttrName = "kernel.triton";
constexpr StringLiteral tritonVersionAttrName = "tt.version";

/// docs/triton-ir.md gives their meanings.
struct TritonOptions {
  std::optional<int64_t> warps, stages, registers, overlapping;
  bool mayAlias = false;
  bool fuses = true;
  bool isCooperative = false;
  bool startsEarly = false;
  SmallVector<int64_t> nanPadding;
  /// Those of the descriptors whose addresses wrap around.
  SmallVector<int64_t> wrapping;

  /// From the module's `kernel.triton`.
  static FailureOr<TritonOptions> read(ModuleOp module);
};

/// Refuses a release whose IR is not known to mean what the importer takes it
/// to.
LogicalResult checkTritonVersion(StringRef version, Location location);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRITON_OPTIONS_H
