//===- InputLimits.h - The limits that MLIR's readers do not have ---------===//

#ifndef KERNEL_LIB_INPUT_INPUTLIMITS_H
#define KERNEL_LIB_INPUT_INPUTLIMITS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kernel {

struct Excess {
  /// Where in the text it is.
  size_t offset;
  std::string message;
};

/// The first thing in `text` on which the parser would recurse too deeply or
/// take more than linear time, or that would be too large to print.
std::optional<Excess> findExcessInText(StringRef text);

/// The same, for the attributes and types that bytecode holds as text.
std::optional<Excess> findExcessInBytecode(StringRef bytecode);

/// The same limits, on what was read from bytecode. It does not recurse.
std::optional<Excess> findExcessInModule(Operation *module);

} // namespace mlir::kernel

#endif // KERNEL_LIB_INPUT_INPUTLIMITS_H
