//===- Bases.h - The text of a linear map ---------------------------------===//

#ifndef KERNEL_LIB_DIALECT_BASES_H
#define KERNEL_LIB_DIALECT_BASES_H

#include "mlir/IR/OpImplementation.h"

namespace mlir::kernel {

/// Parses `name = [1, 2, 4]`.
inline ParseResult parseBases(AsmParser &parser, StringRef name,
                              SmallVectorImpl<uint32_t> &bases) {
  return failure(
      parser.parseKeyword(name) || parser.parseEqual() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parser.parseInteger(bases.emplace_back());
      }));
}

inline void printBases(AsmPrinter &printer, StringRef name,
                       ArrayRef<uint32_t> bases) {
  printer << name << " = [";
  llvm::interleaveComma(bases, printer);
  printer << "]";
}

} // namespace mlir::kernel

#endif // KERNEL_LIB_DIALECT_BASES_H
