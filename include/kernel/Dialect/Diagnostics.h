//===- Diagnostics.h - Errors that end in a stable tag --------------------===//

#ifndef KERNEL_DIALECT_DIAGNOSTICS_H
#define KERNEL_DIALECT_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/Twine.h"

namespace mlir::kernel {

enum class Tag {
  OutOfBounds,
  SpeculativeLoad,
  UninitializedRead,
  MisalignedVector,
  MutableGlobal,
  SharedCapacity,
  Unsupported,
  Undecided,
  Limit,
  Overlap,
  MissingBarrier,
  ClusterRace,
};

/// The text between the brackets: "out-of-bounds".
StringRef getSpelling(Tag tag);

/// An error that reads "`message` [tag]". Attach the witness and the remedy as
/// notes.
InFlightDiagnostic report(Location location, Tag tag, const Twine &message);

/// A type or an attribute as it is written, for use in a message.
template <typename T>
std::string spell(const T &entity) {
  std::string text;
  llvm::raw_string_ostream(text) << entity;
  return text;
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_DIAGNOSTICS_H
