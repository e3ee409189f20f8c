//===- Intrinsics.cpp - Finding instructions and special registers --------===//

#include "kernel/Intrinsics/Intrinsics.h"

#include "Opcode.h"

#include "llvm/ADT/StringExtras.h"

#include <chrono>

using namespace mlir::kernel;
using namespace mlir::kernel::opcodes;
using Register = Intrinsic::Register;

static std::optional<OperandType> findType(StringRef word) {
  if (word == "pred")
    return OperandType{1};
  if (word == "tf32")
    return OperandType{32, 1, false, &APFloat::FloatTF32()};
  unsigned lanes = word.consume_back("x2") ? 2 : 1, bits = 0;
  for (auto [name, format] : {std::pair("e4m3", &APFloat::Float8E4M3FN()),
                              std::pair("e5m2", &APFloat::Float8E5M2()),
                              std::pair("f16", &APFloat::IEEEhalf()),
                              std::pair("bf16", &APFloat::BFloat()),
                              std::pair("f32", &APFloat::IEEEsingle()),
                              std::pair("f64", &APFloat::IEEEdouble())})
    if (word == name)
      return OperandType{APFloat::getSizeInBits(*format), lanes, false, format};
  if (word.empty() || !StringRef("bsu").contains(word[0]) ||
      word.drop_front().getAsInteger(10, bits))
    return std::nullopt;
  return OperandType{bits, lanes, word[0] == 's'};
}

Opcode::Opcode(StringRef spelling) {
  auto [first, rest] = spelling.split('.');
  head = first;
  std::string suffixes;
  for (StringRef word : llvm::split(rest, '.')) {
    if (std::optional<OperandType> type = findType(word)) {
      types.push_back(*type);
      suffixes += "." + word.str();
    } else {
      modifiers.emplace_back(word);
    }
  }
  llvm::sort(modifiers);
  key = head + "." + llvm::join(modifiers, ".") + suffixes;
}

/// Braces do not nest.
static void forEachSpelling(const std::string &start, StringRef pattern,
                            llvm::function_ref<void(StringRef)> visit) {
  auto [fixed, rest] = pattern.split('{');
  if (rest.empty())
    return visit(start + fixed.str());
  auto [choices, tail] = rest.split('}');
  llvm::SmallVector<StringRef> alternatives;
  choices.split(alternatives, ',');
  for (StringRef choice : alternatives)
    forEachSpelling(start + fixed.str() + choice.str(), tail, visit);
}

static Register getRegister(char letter, const Opcode &opcode) {
  if (letter == 'p' || letter == 'u')
    return {letter == 'p' ? 1U : 32U};
  const OperandType &type =
      letter == 'd' ? opcode.getDestination() : opcode.getSource();
  unsigned bits = type.bits * type.lanes * (letter == 'w' ? 2 : 1);
  // LLVM has no register for a byte, and `cvt` takes one from a wider register.
  return {bits == 8 ? 16 : bits,
          type.format == &APFloat::IEEEsingle() ||
              type.format == &APFloat::IEEEdouble(),
          type.isSigned};
}

static void addInstruction(StringRef spelling, const Family &family,
                           StringRef literal,
                           llvm::StringMap<Intrinsic> &table) {
  Opcode opcode(spelling.str() + (literal.empty() ? "" : "." + literal.str()));
  Intrinsic &entry = table[opcode.key];
  entry = {getRegister(family.signature[0], opcode),
           {},
           {},
           spelling.str() + " $0",
           family.capability};
  for (char letter : family.signature.drop_front()) {
    entry.operands.push_back(getRegister(letter, opcode));
    entry.assembly += ", $" + std::to_string(entry.operands.size());
  }
  entry.assembly += literal.empty() ? ";" : ", " + literal.str() + ";";
  entry.model = [opcode, model = family.model,
                 bits = entry.result.bits](Operands x) {
    return model(opcode, x) & llvm::maskTrailingOnes<uint64_t>(bits);
  };
}

const llvm::StringMap<Intrinsic> &Intrinsic::getInstructions() {
  static const llvm::StringMap<Intrinsic> instructions = [] {
    llvm::StringMap<Intrinsic> table;
    for (const auto &families : {getIntegerFamilies(), getFloatFamilies()})
      for (const Family &family : families)
        forEachSpelling("", family.spellings, [&](StringRef spelling) {
          if (!spelling.starts_with("lop3"))
            return addInstruction(spelling, family, "", table);
          for (unsigned truths = 0; truths < 256; ++truths)
            addInstruction(spelling, family, std::to_string(truths), table);
        });
    return table;
  }();
  return instructions;
}

static const Intrinsic *lookUp(const llvm::StringMap<Intrinsic> &table,
                               StringRef key) {
  auto found = table.find(key);
  return found == table.end() ? nullptr : &found->second;
}

const Intrinsic *Intrinsic::findInstruction(StringRef opcode) {
  return lookUp(getInstructions(), Opcode(opcode).key);
}

static uint64_t readNanoseconds() {
  return std::chrono::nanoseconds(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

const Intrinsic *Intrinsic::findRegister(StringRef name) {
  static const llvm::StringMap<Intrinsic> registers = [] {
    llvm::StringMap<Intrinsic> table;
    auto add = [&](const std::string &special, unsigned bits,
                   uint64_t (*read)()) {
      table[special] = {
          {bits},
          {},
          [=](Operands) {
            return read() & llvm::maskTrailingOnes<uint64_t>(bits);
          },
          "mov.u" + std::to_string(bits) + " $0, " + special + ";"};
    };
    add("%globaltimer", 64, readNanoseconds);
    add("%globaltimer_lo", 32, readNanoseconds);
    add("%globaltimer_hi", 32, [] { return readNanoseconds() >> 32; });
    // The simulated GPU has one multiprocessor, whose clock runs at 1 GHz.
    add("%clock64", 64, readNanoseconds);
    add("%clock", 32, readNanoseconds);
    add("%smid", 32, [] { return uint64_t(0); });
    add("%nsmid", 32, [] { return uint64_t(1); });
    return table;
  }();
  return lookUp(registers, name);
}

const Intrinsic *Intrinsic::find(StringRef name) {
  if (name.starts_with("%"))
    return findRegister(name);
  return name.starts_with("__nv_") ? findFunction(name) : findInstruction(name);
}
