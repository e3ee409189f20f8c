//===- Bytecode.h - The dialect's version in MLIR bytecode ----------------===//

#ifndef KERNEL_LIB_DIALECT_BYTECODE_H
#define KERNEL_LIB_DIALECT_BYTECODE_H

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace mlir::kernel {

/// Writes the version, brings IR of any earlier one up to date, and refuses a
/// later one.
struct VersionedBytecode : BytecodeDialectInterface {
  /// Rewrites the IR of one version into that of the next, before it is
  /// verified.
  using Upgrade = LogicalResult (*)(Operation *top);

  /// With the kernel dialect's own history.
  explicit VersionedBytecode(Dialect *dialect);
  /// The first upgrade leads from version 1, and the last to the one written.
  VersionedBytecode(Dialect *dialect, std::vector<Upgrade> upgrades)
      : BytecodeDialectInterface(dialect), upgrades(std::move(upgrades)) {}

  void writeVersion(DialectBytecodeWriter &writer) const override;
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const override;
  LogicalResult
  upgradeFromVersion(Operation *top,
                     const DialectVersion &version) const override;

private:
  uint64_t getVersion() const { return upgrades.size() + 1; }

  std::vector<Upgrade> upgrades;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_DIALECT_BYTECODE_H
