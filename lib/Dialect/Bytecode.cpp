//===- Bytecode.cpp - The dialect's version in MLIR bytecode --------------===//
//
// Bytecode stores an op's attributes by position, so a reader that expects
// another list would take one for another.
//
//===----------------------------------------------------------------------===//

#include "Bytecode.h"

using namespace mlir;
using namespace mlir::kernel;

/// It rises with each release that changes the operands or the attributes of an
/// op. test/Compatibility holds a sample of each.
static constexpr uint64_t dialectVersion = 1;

void VersionedBytecode::writeVersion(DialectBytecodeWriter &writer) const {
  writer.writeVarInt(dialectVersion);
}

std::unique_ptr<DialectVersion>
VersionedBytecode::readVersion(DialectBytecodeReader &reader) const {
  uint64_t version = 0;
  if (failed(reader.readVarInt(version)))
    return nullptr;
  if (version == dialectVersion)
    return std::make_unique<DialectVersion>();
  reader.emitError()
      << "the bytecode has version " << version
      << " of the kernel dialect, and this compiler reads version "
      << dialectVersion << "; write it again, or use text";
  return nullptr;
}
