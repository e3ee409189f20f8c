//===- Bytecode.cpp - The dialect's version in MLIR bytecode --------------===//
//
// Bytecode stores an op's attributes by position, so a reader that expects
// another list would take one for another. A release that changes the operands
// or the attributes of an author's op therefore appends an upgrade, which
// raises the version. If the list of attributes changed, the op's own
// `readProperties` must also read the old list when `getDialectVersion` gives
// an earlier version. test/Compatibility holds a sample of each release.
//
//===----------------------------------------------------------------------===//

#include "Bytecode.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
struct Version : DialectVersion {
  explicit Version(uint64_t number) : number(number) {}

  uint64_t number;
};
} // namespace

/// Every release so far writes version 1.
VersionedBytecode::VersionedBytecode(Dialect *dialect)
    : VersionedBytecode(dialect, /*upgrades=*/{}) {}

void VersionedBytecode::writeVersion(DialectBytecodeWriter &writer) const {
  writer.writeVarInt(getVersion());
}

std::unique_ptr<DialectVersion>
VersionedBytecode::readVersion(DialectBytecodeReader &reader) const {
  uint64_t version = 0;
  if (failed(reader.readVarInt(version)))
    return nullptr;
  if (version >= 1 && version <= getVersion())
    return std::make_unique<Version>(version);
  reader.emitError()
      << "the bytecode has version " << version
      << " of the kernel dialect, and this compiler reads versions 1 to "
      << getVersion() << "; use a newer kernelopt, or text";
  return nullptr;
}

LogicalResult
VersionedBytecode::upgradeFromVersion(Operation *top,
                                      const DialectVersion &version) const {
  uint64_t first = static_cast<const Version &>(version).number;
  return success(
      llvm::all_of(llvm::drop_begin(upgrades, first - 1),
                   [&](Upgrade upgrade) { return succeeded(upgrade(top)); }));
}
