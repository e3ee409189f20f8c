//===- Bytecode.h - The dialect's version in MLIR bytecode ----------------===//

#ifndef KERNEL_LIB_DIALECT_BYTECODE_H
#define KERNEL_LIB_DIALECT_BYTECODE_H

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace mlir::kernel {

/// Writes the version, and refuses to read any other.
struct VersionedBytecode : BytecodeDialectInterface {
  explicit VersionedBytecode(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const override;
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const override;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_DIALECT_BYTECODE_H
