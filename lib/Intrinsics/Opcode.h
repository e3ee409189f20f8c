//===- Opcode.h - Families of PTX instructions, and their names -----------===//
//
// The tables follow the "Instruction Set" chapter of the PTX manual.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_INTRINSICS_OPCODE_H
#define KERNEL_LIB_INTRINSICS_OPCODE_H

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"

#include <string>
#include <vector>

namespace mlir::kernel::opcodes {

using llvm::APFloat;
using llvm::APInt;
using llvm::ArrayRef;
using llvm::StringRef;

/// A suffix such as `.s32` or `.f16x2`.
struct OperandType {
  /// Of one lane.
  unsigned bits;
  unsigned lanes = 1;
  bool isSigned = false;
  /// Null for an integer.
  const llvm::fltSemantics *format = nullptr;

  uint64_t getLane(uint64_t word, unsigned lane) const {
    return word >> (lane * bits) & llvm::maskTrailingOnes<uint64_t>(bits);
  }
  APInt getInteger(uint64_t word) const { return {bits, getLane(word, 0)}; }
};

/// "cvt.rn.sat.f32.s32" has the head `cvt`, two modifiers and two types.
struct Opcode {
  explicit Opcode(StringRef spelling);

  bool has(StringRef modifier) const {
    return llvm::is_contained(modifiers, modifier);
  }
  const OperandType &getDestination() const { return types.front(); }
  const OperandType &getSource() const { return types.back(); }

  std::string head;
  llvm::SmallVector<std::string, 2> modifiers;
  llvm::SmallVector<OperandType, 2> types;
  /// Alike for all orders of the modifiers.
  std::string key;
};

using Operands = ArrayRef<uint64_t>;

struct Family {
  /// With alternatives in braces, as a shell has them: "mul.{lo,hi}.s32".
  std::string spellings;
  /// A letter for the result, and one for each operand: `d` and `s` for the
  /// destination's and the source's type, `w` for twice the latter, `u` for a
  /// u32 and `p` for a predicate.
  StringRef signature;
  uint64_t (*model)(const Opcode &, Operands);
  unsigned capability = 0;
};

std::vector<Family> getIntegerFamilies();
std::vector<Family> getFloatFamilies();

} // namespace mlir::kernel::opcodes

#endif // KERNEL_LIB_INTRINSICS_OPCODE_H
