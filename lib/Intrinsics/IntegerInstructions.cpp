//===- IntegerInstructions.cpp - PTX on integers, bits and predicates -----===//

#include "Opcode.h"

#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir::kernel;
using namespace mlir::kernel::opcodes;
using llvm::APSInt;

/// Wide enough for a product and a sum of 64-bit values, of either sign.
constexpr unsigned exactBits = 132;

static APInt extend(const OperandType &type, uint64_t word) {
  APInt value = type.getInteger(word);
  return type.isSigned ? value.sext(exactBits) : value.zext(exactBits);
}

/// The low bits of an exact result, which `.sat` first clamps.
static uint64_t narrow(const Opcode &op, APInt exact) {
  const OperandType &type = op.getDestination();
  if (op.has("sat")) {
    APInt least =
        APSInt::getMinValue(type.bits, !type.isSigned).extend(exactBits);
    APInt most =
        APSInt::getMaxValue(type.bits, !type.isSigned).extend(exactBits);
    exact = llvm::APIntOps::smin(llvm::APIntOps::smax(exact, least), most);
  }
  return extend(type, exact.trunc(64).getZExtValue()).trunc(64).getZExtValue();
}

static uint64_t calculate(const Opcode &op, Operands x) {
  APInt a = extend(op.getSource(), x[0]), b = extend(op.getSource(), x.back());
  // The manual leaves a division by zero unspecified.
  if ((op.head == "div" || op.head == "rem") && b.isZero())
    return ~uint64_t(0);
  if (op.head == "div" || op.head == "rem")
    return narrow(op, op.head == "div" ? a.sdiv(b) : a.srem(b));
  return narrow(op, llvm::StringSwitch<APInt>(op.head)
                        .Case("add", a + b)
                        .Case("sub", a - b)
                        .Case("abs", a.abs())
                        .Case("neg", -a)
                        .Case("min", llvm::APIntOps::smin(a, b))
                        .Case("max", llvm::APIntOps::smax(a, b))
                        .Default(a));
}

static uint64_t multiply(const Opcode &op, Operands x) {
  OperandType type = op.getSource();
  unsigned highHalf = type.bits;
  if (StringRef(op.head).ends_with("24")) {
    type.bits = 24;
    highHalf = 16;
  }
  APInt product = extend(type, x[0]) * extend(type, x[1]);
  return product.extractBitsAsZExtValue(64, op.has("hi") ? highHalf : 0) +
         (x.size() > 2 ? x[2] : 0);
}

static uint64_t addDistance(const Opcode &op, Operands x) {
  APInt distance = extend(op.getSource(), x[0]) - extend(op.getSource(), x[1]);
  return distance.abs().getZExtValue() + x[2];
}

static uint64_t multiplyBytes(const Opcode &op, Operands x) {
  auto getByte = [&](unsigned operand, unsigned number) -> int64_t {
    auto byte = uint8_t(x[operand] >> 8 * number);
    return op.types[operand].isSigned ? llvm::SignExtend64<8>(byte) : byte;
  };
  uint64_t sum = x[2];
  for (unsigned number = 0; number < 4; ++number)
    sum += getByte(0, number) * getByte(1, number);
  return sum;
}

static uint64_t combineBits(const Opcode &op, Operands x) {
  return llvm::StringSwitch<uint64_t>(op.head)
      .Case("and", x[0] & x.back())
      .Case("or", x[0] | x.back())
      .Case("xor", x[0] ^ x.back())
      .Case("not", ~x[0])
      .Case("cnot", x[0] == 0)
      .Default(x[0]);
}

static uint64_t lookUpBits(const Opcode &op, Operands x) {
  unsigned truths = std::stoi(op.modifiers[0]);
  uint64_t result = 0;
  for (unsigned row = 0; row < 8; ++row)
    if (truths >> row & 1)
      result |= (row & 4 ? x[0] : ~x[0]) & (row & 2 ? x[1] : ~x[1]) &
                (row & 1 ? x[2] : ~x[2]);
  return result;
}

static uint64_t surveyBits(const Opcode &op, Operands x) {
  APInt a = op.getSource().getInteger(x[0]);
  if (op.head == "popc")
    return a.popcount();
  if (op.head == "clz")
    return a.countl_zero();
  if (op.head == "brev")
    return a.reverseBits().getZExtValue();
  if (op.getSource().isSigned && a.isNegative())
    a.flipAllBits();
  if (a.isZero())
    return ~uint64_t(0);
  return op.has("shiftamt") ? a.countl_zero() : a.logBase2();
}

static uint64_t shift(const Opcode &op, Operands x) {
  APInt a = extend(op.getSource(), x[0]);
  unsigned count = std::min<uint64_t>(x[1], op.getSource().bits);
  return narrow(op, op.head == "shl" ? a.shl(count) : a.ashr(count));
}

static uint64_t shiftPair(const Opcode &op, Operands x) {
  uint64_t count = op.has("clamp") ? std::min<uint64_t>(x[2], 32) : x[2] % 32;
  uint64_t pair = x[1] << 32 | x[0];
  return op.has("l") ? pair << count >> 32 : pair >> count;
}

static uint64_t extractField(const Opcode &op, Operands x) {
  unsigned start = x[1] & 0xFF, length = x[2] & 0xFF;
  if (length == 0)
    return 0;
  APInt field = extend(op.getSource(), x[0])
                    .ashr(std::min(start, 64U))
                    .trunc(std::min(length, 64U));
  return op.getSource().isSigned ? field.getSExtValue() : field.getZExtValue();
}

static uint64_t insertField(const Opcode &, Operands x) {
  unsigned start = x[2] & 0xFF, length = x[3] & 0xFF;
  if (start >= 64)
    return x[1];
  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(std::min(length, 64U))
                  << start;
  return (x[1] & ~mask) | (x[0] << start & mask);
}

static uint64_t permuteBytes(const Opcode &op, Operands x) {
  using Selectors = std::array<uint64_t, 4>;
  uint64_t selectors = x[2];
  if (!op.modifiers.empty())
    selectors = llvm::StringSwitch<Selectors>(op.modifiers[0])
                    .Case("f4e", {0x3210, 0x4321, 0x5432, 0x6543})
                    .Case("b4e", {0x5670, 0x6701, 0x7012, 0x0123})
                    .Case("rc8", {0x0000, 0x1111, 0x2222, 0x3333})
                    .Case("ecl", {0x3210, 0x3211, 0x3222, 0x3333})
                    .Case("ecr", {0x0000, 0x1110, 0x2210, 0x3210})
                    .Default({0x1010, 0x3232, 0x1010, 0x3232})[x[2] % 4];
  uint64_t bytes = x[1] << 32 | x[0], result = 0;
  for (unsigned i = 0; i < 4; ++i, selectors >>= 4) {
    uint64_t byte = bytes >> 8 * (selectors & 7) & 0xFF;
    // The top bit of a selector asks for the byte's sign, eight times over.
    result |= (selectors & 8 ? (byte >> 7) * 0xFF : byte) << 8 * i;
  }
  return result;
}

static uint64_t choose(const Opcode &, Operands x) {
  return x[2] ? x[0] : x[1];
}

/// `.sat` is an error where every source fits the destination.
static void addSaturatingConversions(std::vector<Family> &families) {
  for (StringRef to : {"s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64"}) {
    for (StringRef from :
         {"s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64"}) {
      std::string spelling = "cvt.sat." + to.str() + "." + from.str();
      Opcode op(spelling);
      const OperandType &a = op.getSource(), &d = op.getDestination();
      if ((a.isSigned && !d.isSigned) ||
          a.bits - a.isSigned > d.bits - d.isSigned)
        families.push_back({spelling, "ds", calculate});
    }
  }
}

std::vector<Family> opcodes::getIntegerFamilies() {
  std::string integers = ".{s,u}{16,32,64}", bits = ".b{16,32,64}";
  std::string any = ".{b16,b32,b64,s16,s32,s64,u16,u32,u64,f32,f64}";
  std::vector<Family> families = {
      {"{add,sub,div,rem,min,max}" + integers, "sss", calculate},
      {"{add,sub}.sat.s32", "sss", calculate},
      {"{abs,neg}.s{16,32,64}", "ss", calculate},
      {"cvt.{s,u}{8,16,32,64}.{s,u}{8,16,32,64}", "ds", calculate},
      {"mul.{lo,hi}" + integers, "sss", multiply},
      {"mad.{lo,hi}" + integers, "ssss", multiply},
      {"mul.wide.{s,u}{16,32}", "wss", multiply},
      {"mad.wide.{s,u}{16,32}", "wssw", multiply},
      {"mul24.{lo,hi}.{s,u}32", "sss", multiply},
      {"mad24.{lo,hi}.{s,u}32", "ssss", multiply},
      {"sad" + integers, "ssss", addDistance},
      {"dp4a.{s,u}32.{s,u}32", "uuuu", multiplyBytes},
      {"mov" + any, "ss", combineBits},
      {"{mov,not}.pred", "ss", combineBits},
      {"{not,cnot}" + bits, "ss", combineBits},
      {"{and,or,xor}.{pred,b16,b32,b64}", "sss", combineBits},
      {"lop3.b32", "ssss", lookUpBits},
      {"{popc,clz}.b{32,64}", "us", surveyBits},
      {"bfind{,.shiftamt}.{s,u}{32,64}", "us", surveyBits},
      {"brev.b{32,64}", "ss", surveyBits},
      {"shl" + bits, "ssu", shift},
      {"shr.{b,s,u}{16,32,64}", "ssu", shift},
      {"shf.{l,r}.{clamp,wrap}.b32", "sssu", shiftPair},
      {"bfe.{s,u}{32,64}", "ssuu", extractField},
      {"bfi.b{32,64}", "sssuu", insertField},
      {"prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "ssss", permuteBytes},
      {"selp" + any, "sssp", choose},
  };
  addSaturatingConversions(families);
  return families;
}
