//===- Authors.h - Speaking of a kernel as its author wrote it ------------===//

#ifndef KERNEL_DIALECT_AUTHORS_H
#define KERNEL_DIALECT_AUTHORS_H

#include "kernel/Dialect/Buffers.h"

namespace mlir::kernel {

/// Whether a remedy for what stands at `location` should be spelt in Python.
inline bool isFromPython(Location location) {
  auto place = location->findInstanceOf<FileLineColRange>();
  StringRef file = place ? place.getFilename().getValue() : "";
  return file.ends_with(".py") || file.starts_with("<ipython") ||
         file.starts_with("<string");
}

/// Whether `access` is part of what an op such as `gather` was expanded into.
/// The op's buffer then has the same location.
inline bool isExpanded(AccessOp access) {
  Value buffer = getBuffer(access);
  return buffer.getDefiningOp<LocalAllocOp>() &&
         !isa<UnknownLoc>(buffer.getLoc()) &&
         buffer.getLoc() == access.getLoc();
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_AUTHORS_H
