//===- Parse.h - Reading text or bytecode within the limits ---------------===//

#ifndef KERNEL_INPUT_PARSE_H
#define KERNEL_INPUT_PARSE_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kernel {

/// Text as the parser wants it: UTF-8 with no byte-order mark, and a line feed
/// at the end of each line. Bytecode is returned as it is.
std::string cleanSource(StringRef contents);

/// Parses and verifies clean text or bytecode; `name` is what diagnostics call
/// it. Null, with a diagnostic, if it is malformed or past a `[limit]`.
OwningOpRef<ModuleOp> parseSource(StringRef contents, StringRef name,
                                  MLIRContext &context);

} // namespace mlir::kernel

#endif // KERNEL_INPUT_PARSE_H
