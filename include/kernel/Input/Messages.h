//===- Messages.h - Diagnostics as data -----------------------------------===//

#ifndef KERNEL_INPUT_MESSAGES_H
#define KERNEL_INPUT_MESSAGES_H

#include "kernel/Runtime/Error.h"
#include "mlir/IR/Diagnostics.h"

#include <vector>

namespace mlir::kernel {

/// The file, line and column that a location points at.
kernelopt::SourceLocation getSourceLocation(Location location);

/// An error, a warning, a remark or a note, which outlives its context.
struct Message {
  DiagnosticSeverity severity;
  kernelopt::SourceLocation location;
  std::string text;

  /// The tag that the text ends in, without its brackets; empty if none.
  StringRef getTag() const;
  /// "file:line:column: error: text".
  std::string format() const;
};

/// A diagnostic, the calls that led to its line, and its notes.
std::vector<Message> getMessages(Diagnostic &diagnostic);

} // namespace mlir::kernel

#endif // KERNEL_INPUT_MESSAGES_H
