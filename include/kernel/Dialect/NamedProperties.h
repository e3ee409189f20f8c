//===- NamedProperties.h - Attributes that bytecode holds by name ---------===//

#ifndef KERNEL_DIALECT_NAMEDPROPERTIES_H
#define KERNEL_DIALECT_NAMEDPROPERTIES_H

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/IR/OpDefinition.h"

namespace mlir::kernel {

/// Reads an op's attributes; null after an error. `version1` lists what that
/// version wrote instead: `name` is optional, `!name` required, `-name`
/// dropped, and `segments:N` the sizes of N groups of operands.
DictionaryAttr readNamedProperties(DialectBytecodeReader &reader,
                                   StringRef version1);

} // namespace mlir::kernel

namespace mlir::OpTrait {
/// Carries the code that `Kernel_NamedProperties` generates.
template <typename Op>
struct HasNamedProperties : TraitBase<Op, HasNamedProperties> {};
} // namespace mlir::OpTrait

#endif // KERNEL_DIALECT_NAMEDPROPERTIES_H
