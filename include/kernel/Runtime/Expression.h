//===- Expression.h - Integer arithmetic on launch values -----------------===//
//
// Launch checks and workspace extents are rows of one table. A row may use only
// the rows before it, so one pass evaluates them all. `n <= x.shape[0]` is
//
//   0: argument 1           i32
//   1: extent 0, 0          i32
//   2: sle 0, 1             i1
//
// Each row wraps at its own width, and has the dialect's total meaning.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_RUNTIME_EXPRESSION_H
#define KERNEL_RUNTIME_EXPRESSION_H

#include "kernel/Runtime/Argument.h"

#include <vector>

namespace kernelopt {

__extension__ using Bits = unsigned __int128;
__extension__ using SignedBits = __int128;

enum class Opcode : uint8_t {
  // Launch values. Their operands are argument, dimension and axis numbers.
  Constant,
  Argument,
  Extent,
  Stride,
  NumPrograms,
  // One operand.
  ExtendSigned,
  ExtendUnsigned,
  Truncate,
  // Two operands.
  Add,
  Sub,
  Mul,
  DivS,
  DivU,
  CeilDivS,
  CeilDivU,
  FloorDivS,
  RemS,
  RemU,
  And,
  Or,
  Xor,
  Shl,
  ShrS,
  ShrU,
  MinS,
  MinU,
  MaxS,
  MaxU,
  Eq,
  Ne,
  Slt,
  Sle,
  Ult,
  Ule,
  // Three operands.
  Select,
};

std::string_view getSpelling(Opcode opcode);
std::optional<Opcode> parseOpcode(std::string_view spelling);
unsigned getOperandCount(Opcode opcode);
/// Whether its operands are rows of the table.
inline bool usesRows(Opcode opcode) { return opcode > Opcode::NumPrograms; }

struct Expression {
  Opcode opcode = Opcode::Constant;
  /// Of the result, from 1 to 128 bits.
  unsigned width = 64;
  std::array<uint32_t, 3> operands = {};
  Bits constant = 0;
};

/// Gives `values` the value of every row, sign-extended. The arguments must
/// have the kinds and ranks that the table expects.
void evaluate(std::span<const Expression> table, const Grid &grid,
              std::span<const Argument> arguments,
              std::span<SignedBits> values);

} // namespace kernelopt

#endif // KERNEL_RUNTIME_EXPRESSION_H
