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

/// The low `width` bits, read as a signed number. Shifting 128 bits is slow, so
/// the common widths avoid it.
static SignedBits wrap(Bits bits, unsigned width) {
  if (width <= 64)
    return int64_t(uint64_t(bits) << (64 - width)) >> (64 - width);
  return width == 128 ? SignedBits(bits)
                      : SignedBits(bits << (128 - width)) >> (128 - width);
}

/// x / 0 is 0, x % 0 is x, and the most negative number over -1 wraps.
static bool isPowerOfTwo(SignedBits x) { return x > 0 && (x & (x - 1)) == 0; }

static Bits divideSigned(Opcode opcode, SignedBits x, SignedBits y) {
  if (y == 0)
    return opcode == Opcode::RemS ? x : 0;
  // The compiler's own requires ask whether a number is a multiple of 16.
  if (opcode == Opcode::RemS && x >= 0 && isPowerOfTwo(y))
    return x & (y - 1);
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

/// The ops that read their operands, of `width` bits, as unsigned numbers.
static Bits applyUnsigned(Opcode opcode, SignedBits signedX, SignedBits signedY,
                          unsigned width) {
  Bits mask = ~Bits(0) >> (128 - width), x = signedX & mask, y = signedY & mask;
  switch (opcode) {
  case Opcode::DivU:
    return y ? x / y : 0;
  case Opcode::CeilDivU:
    return y ? x / y + Bits(x % y != 0) : 0;
  case Opcode::RemU:
    return y ? x % y : x;
  case Opcode::Shl:
    return y < width ? x << y : 0;
  case Opcode::ShrS:
    return signedX >> std::min<Bits>(y, width - 1);
  case Opcode::ShrU:
    return y < width ? x >> y : 0;
  case Opcode::MinU:
    return std::min(x, y);
  case Opcode::MaxU:
    return std::max(x, y);
  case Opcode::Ult:
    return x < y;
  case Opcode::Ule:
    return x <= y;
  default: // Zero extension.
    return x;
  }
}

void kernelopt::evaluate(std::span<const Expression> table, const Grid &grid,
                         std::span<const Argument> arguments,
                         std::span<SignedBits> values) {
  auto compute = [&](const Expression &row) -> Bits {
    auto [x, y, z] = row.operands;
    switch (row.opcode) {
    case Opcode::Constant:
      return row.constant;
    case Opcode::Argument:
      return arguments[x].bits;
    case Opcode::Extent:
      return arguments[x].extents[y];
    case Opcode::Stride:
      return arguments[x].strides[y];
    case Opcode::NumPrograms:
      return grid[x];
    case Opcode::ExtendSigned:
    case Opcode::Truncate:
      return values[x];
    case Opcode::Add:
      return Bits(values[x]) + values[y];
    case Opcode::Sub:
      return Bits(values[x]) - values[y];
    case Opcode::Mul:
      return Bits(values[x]) * values[y];
    case Opcode::DivS:
    case Opcode::CeilDivS:
    case Opcode::FloorDivS:
    case Opcode::RemS:
      return divideSigned(row.opcode, values[x], values[y]);
    case Opcode::And:
      return values[x] & values[y];
    case Opcode::Or:
      return values[x] | values[y];
    case Opcode::Xor:
      return values[x] ^ values[y];
    case Opcode::MinS:
      return std::min(values[x], values[y]);
    case Opcode::MaxS:
      return std::max(values[x], values[y]);
    case Opcode::Eq:
      return values[x] == values[y];
    case Opcode::Ne:
      return values[x] != values[y];
    case Opcode::Slt:
      return values[x] < values[y];
    case Opcode::Sle:
      return values[x] <= values[y];
    case Opcode::Select:
      return values[values[x] ? y : z];
    default:
      return applyUnsigned(row.opcode, values[x], values[y], table[x].width);
    }
  };
  for (size_t number = 0; number < table.size(); ++number)
    values[number] = wrap(compute(table[number]), table[number].width);
}
