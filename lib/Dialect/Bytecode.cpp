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
#include "kernel/Dialect/NamedProperties.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
struct Version : DialectVersion {
  explicit Version(uint64_t number) : number(number) {}

  uint64_t number;
};
} // namespace

/// Version 2 holds the attributes of accesses by name, and leaves their plans
/// to the `sched` dialect. `readNamedProperties` reads either, so nothing is
/// left to rewrite.
VersionedBytecode::VersionedBytecode(Dialect *dialect)
    : VersionedBytecode(dialect, {[](Operation *) { return success(); }}) {}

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

static LogicalResult readByPosition(DialectBytecodeReader &reader,
                                    StringRef field, NamedAttrList &named) {
  if (unsigned count = 0;
      field.consume_front("segments:") && !field.getAsInteger(10, count)) {
    SmallVector<int32_t> sizes(count);
    if (failed(reader.readSparseArray(MutableArrayRef(sizes))))
      return failure();
    named.append("operandSegmentSizes",
                 DenseI32ArrayAttr::get(reader.getContext(), sizes));
    return success();
  }
  Attribute value;
  if (failed(field.consume_front("!") ? reader.readAttribute(value)
                                      : reader.readOptionalAttribute(value)))
    return failure();
  if (value && !field.starts_with("-"))
    named.append(field, value);
  return success();
}

DictionaryAttr mlir::kernel::readNamedProperties(DialectBytecodeReader &reader,
                                                 StringRef version1) {
  FailureOr<const DialectVersion *> version =
      reader.getDialectVersion("kernel");
  NamedAttrList named;
  if (succeeded(version) &&
      static_cast<const Version *>(*version)->number == 1) {
    for (StringRef field : llvm::split(version1, ' '))
      if (failed(readByPosition(reader, field, named)))
        return {};
  } else if (DictionaryAttr written;
             failed(reader.readOptionalAttribute(written))) {
    return {};
  } else if (written) {
    return written;
  }
  return named.getDictionary(reader.getContext());
}
