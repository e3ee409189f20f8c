//===- Expression.cpp - Integer arithmetic on launch values ---------------===//

#include "kernel/Runtime/Expression.h"

#include <algorithm>

using namespace kernelopt;

/// In the order of `Opcode`, and as `arith` has them.
static constexpr std::string_view spellings[] = {
    "constant", "argument",  "extent",    "stride",     "num_programs", "extsi",
    "extui",    "trunci",    "addi",      "subi",       "muli",         "divsi",
    "divui",    "ceildivsi", "ceildivui", "floordivsi", "remsi",        "remui",
    "andi",     "ori",       "xori",      "shli",       "shrsi",        "shrui",
    "minsi",    "minui",     "maxsi",     "maxui",      "eq",           "ne",
    "slt",      "sle",       "ult",       "ule",        "select",
};
static_assert(std::size(spellings) == size_t(Opcode::Select) + 1);

std::string_view kernelopt::getSpelling(Opcode opcode) {
  return spellings[size_t(opcode)];
}

std::optional<Opcode> kernelopt::parseOpcode(std::string_view spelling) {
  const auto *found = std::ranges::find(spellings, spelling);
  if (found == std::end(spellings))
    return std::nullopt;
  return Opcode(found - std::begin(spellings));
}

unsigned kernelopt::getOperandCount(Opcode opcode) {
  switch (opcode) {
  case Opcode::Constant:
    return 0;
  case Opcode::Argument:
  case Opcode::NumPrograms:
  case Opcode::ExtendSigned:
  case Opcode::ExtendUnsigned:
  case Opcode::Truncate:
    return 1;
  case Opcode::Select:
    return 3;
  default:
    return 2;
  }
}

SignedBits kernelopt::toSigned(Bits bits, unsigned width) {
  unsigned spare = 128 - width;
  return SignedBits(bits << spare) >> spare;
}

/// x / 0 is 0, x % 0 is x, and the most negative number over -1 wraps.
static Bits divideSigned(Opcode opcode, SignedBits x, SignedBits y) {
  if (y == 0)
    return opcode == Opcode::RemS ? x : 0;
  if (y == -1)
    return opcode == Opcode::RemS ? 0 : -Bits(x);
  SignedBits quotient = x / y, remainder = x % y;
  if (opcode == Opcode::RemS)
    return remainder;
  bool isNegative = (x < 0) != (y < 0);
  if (remainder != 0 && opcode == Opcode::CeilDivS && !isNegative)
    return quotient + 1;
  if (remainder != 0 && opcode == Opcode::FloorDivS && isNegative)
    return quotient - 1;
  return quotient;
}

/// A row of one or two operands, each `width` bits wide, before it wraps.
static Bits apply(Opcode opcode, Bits x, Bits y, unsigned width) {
  SignedBits signedX = toSigned(x, width), signedY = toSigned(y, width);
  switch (opcode) {
  case Opcode::ExtendSigned:
    return signedX;
  case Opcode::Add:
    return x + y;
  case Opcode::Sub:
    return x - y;
  case Opcode::Mul:
    return x * y;
  case Opcode::DivS:
  case Opcode::CeilDivS:
  case Opcode::FloorDivS:
  case Opcode::RemS:
    return divideSigned(opcode, signedX, signedY);
  case Opcode::DivU:
    return y ? x / y : 0;
  case Opcode::CeilDivU:
    return y ? x / y + Bits(x % y != 0) : 0;
  case Opcode::RemU:
    return y ? x % y : x;
  case Opcode::And:
    return x & y;
  case Opcode::Or:
    return x | y;
  case Opcode::Xor:
    return x ^ y;
  case Opcode::Shl:
    return y < width ? x << y : 0;
  case Opcode::ShrS:
    return signedX >> std::min<Bits>(y, width - 1);
  case Opcode::ShrU:
    return y < width ? x >> y : 0;
  case Opcode::MinS:
    return std::min(signedX, signedY);
  case Opcode::MinU:
    return std::min(x, y);
  case Opcode::MaxS:
    return std::max(signedX, signedY);
  case Opcode::MaxU:
    return std::max(x, y);
  case Opcode::Eq:
    return x == y;
  case Opcode::Ne:
    return x != y;
  case Opcode::Slt:
    return signedX < signedY;
  case Opcode::Sle:
    return signedX <= signedY;
  case Opcode::Ult:
    return x < y;
  case Opcode::Ule:
    return x <= y;
  default: // Zero extension and truncation only wrap.
    return x;
  }
}

std::vector<Bits> kernelopt::evaluate(std::span<const Expression> table,
                                      const Grid &grid,
                                      std::span<const Argument> arguments) {
  std::vector<Bits> values(table.size());
  for (size_t number = 0; number < table.size(); ++number) {
    const Expression &row = table[number];
    auto [first, second, third] = row.operands;
    Bits value = 0;
    switch (row.opcode) {
    case Opcode::Constant:
      value = row.constant;
      break;
    case Opcode::Argument:
      value = arguments[first].bits;
      break;
    case Opcode::Extent:
      value = arguments[first].extents[second];
      break;
    case Opcode::Stride:
      value = arguments[first].strides[second];
      break;
    case Opcode::NumPrograms:
      value = grid[first];
      break;
    case Opcode::Select:
      value = values[values[first] ? second : third];
      break;
    default:
      value =
          apply(row.opcode, values[first], values[second], table[first].width);
    }
    values[number] = value & (~Bits(0) >> (128 - row.width));
  }
  return values;
}
