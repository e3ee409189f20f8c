//===- AsmTranslator.cpp - Inline PTX, as one op for each instruction -----===//

#include "AsmTranslator.h"

#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <deque>

using namespace mlir;
using namespace mlir::kernel;
using Register = Intrinsic::Register;

InFlightDiagnostic mlir::kernel::refuseAsm(Location location,
                                           const Twine &problem) {
  return report(location, Tag::Unsupported, "inline PTX " + problem);
}

LogicalResult mlir::kernel::spendOnAsm(int64_t &budget, int64_t amount,
                                       Location location) {
  if ((budget -= amount) >= 0)
    return success();
  return report(location, Tag::Limit,
                "the kernel's inline PTX has more than " + Twine(limits::ops) +
                    " statements and registers");
}

static bool isWordCharacter(char c) {
  return llvm::isAlnum(c) || StringRef("_$%.:").contains(c);
}

/// Takes the next word or mark from `text`; empty at its end. LLVM's `${1:r}`
/// becomes `$1`.
static std::string takeToken(StringRef &text) {
  while ((text = text.ltrim()).starts_with("//") || text.starts_with("/*"))
    text = text.drop_front(2).split(text[1] == '/' ? "\n" : "*/").second;
  if (text.consume_front("${")) {
    StringRef number = text.take_while(llvm::isDigit);
    text = text.split('}').second;
    return "$" + number.str();
  }
  StringRef word = text.take_while(isWordCharacter);
  // The exponent of 1.5e-3 has a sign.
  if (word.ends_with_insensitive("e") && llvm::isDigit(word[0]) &&
      word.drop_back().find_first_not_of("0123456789.") == StringRef::npos)
    word = text.substr(0, text.find_if_not(llvm::isDigit, word.size() + 1));
  if (word.empty())
    word = text.take_front();
  text = text.drop_front(word.size());
  return word.str();
}

/// The bits of a literal, in a register of that kind.
static std::optional<APInt> parseLiteral(StringRef word, bool isNegative,
                                         Register kind) {
  APFloat real(APFloat::IEEEdouble());
  uint64_t bits = 0;
  if (word.size() == 10 && word.starts_with_insensitive("0f") &&
      !word.drop_front(2).getAsInteger(16, bits)) {
    real = APFloat(APFloat::IEEEsingle(), APInt(32, bits));
  } else if (word.size() == 18 && word.starts_with_insensitive("0d") &&
             !word.drop_front(2).getAsInteger(16, bits)) {
    real = APFloat(APFloat::IEEEdouble(), APInt(64, bits));
  } else if (!word.rtrim("uU").getAsInteger(0, bits)) {
    if (kind.isFloat && bits)
      return std::nullopt;
    return APInt(64, kind.bits == 1 ? bits != 0
                     : isNegative   ? -bits
                                    : bits)
        .trunc(kind.bits);
  } else if (double value = 0; !word.getAsDouble(value)) {
    real = APFloat(value);
  } else {
    return std::nullopt;
  }
  if (kind.bits < 32)
    return std::nullopt;
  if (bool isInexact = false;
      APFloat::getSizeInBits(real.getSemantics()) != kind.bits)
    real.convert(kind.bits == 32 ? APFloat::IEEEsingle()
                                 : APFloat::IEEEdouble(),
                 APFloat::rmNearestTiesToEven, &isInexact);
  return (isNegative ? -real : real).bitcastToAPInt();
}

namespace {
/// A register or a literal, with the `!` or `-` before it.
struct Element {
  std::string word;
  bool isNegated = false;
};

/// One element, those of `{a, b}`, or those of `p|q`.
using Operand = SmallVector<Element, 1>;

class Translator {
public:
  Translator(StringRef text, int64_t &budget, CompositeBuilder &builder)
      : rest(text), token(takeToken(rest)), budget(budget), builder(builder) {}

  LogicalResult run(MutableArrayRef<Value> registers);

private:
  std::string take() { return std::exchange(token, takeToken(rest)); }
  bool accept(StringRef mark) { return token == mark && !take().empty(); }
  LogicalResult expect(StringRef mark);
  InFlightDiagnostic refuse(const Twine &problem) {
    return refuseAsm(builder.getLoc(), problem);
  }
  LogicalResult spend() { return spendOnAsm(budget, 1, builder.getLoc()); }

  LogicalResult runStatement();
  LogicalResult declare(std::string directive);
  Element takeElement();
  FailureOr<SmallVector<Operand>> takeOperands();

  LogicalResult runInstruction(ArrayRef<Operand> operands);
  LogicalResult moveVector(unsigned bits, const Operand &to,
                           const Operand &from);
  LogicalResult comparePair(const Intrinsic &half, StringRef name,
                            ArrayRef<Operand> operands);

  Value *find(StringRef name);
  Value readSpecial(StringRef name);
  /// `mayBeWider` is the licence that `cvt` has.
  FailureOr<Value> read(const Element &source, Register kind,
                        bool mayBeWider = false);
  LogicalResult write(const Element &target, Value value, bool isSigned = false,
                      bool mayBeWider = false);
  Value call(StringRef name, const Intrinsic &intrinsic, ValueRange inputs);

  StringRef rest;
  std::string token;
  int64_t &budget;
  CompositeBuilder &builder;
  /// Has the shape of every value.
  Type like;
  std::deque<llvm::StringMap<Value>> scopes;
  /// Those of the instruction that is being translated.
  std::string opcode;
  Value predicate;
};
} // namespace

static unsigned getWidth(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

static bool isKnown(StringRef opcode) {
  if (opcode.starts_with("setp.") && opcode.ends_with("f16x2"))
    opcode.consume_back("x2");
  if (opcode.starts_with("lop3."))
    return opcode == "lop3.b32";
  return Intrinsic::findInstruction(opcode) != nullptr;
}

LogicalResult Translator::expect(StringRef mark) {
  if (accept(mark))
    return success();
  return refuse("needs a '" + mark + "' " +
                (token.empty() ? "at its end" : "before '" + token + "'"));
}

LogicalResult Translator::run(MutableArrayRef<Value> registers) {
  like = registers.front().getType();
  scopes.emplace_back();
  for (auto [number, value] : llvm::enumerate(registers))
    scopes.front()["$" + std::to_string(number)] = value;
  while (!token.empty())
    if (failed(spend()) || failed(runStatement()))
      return failure();
  if (scopes.size() > 1)
    return expect("}");
  for (auto [number, value] : llvm::enumerate(registers))
    value = scopes.front()["$" + std::to_string(number)];
  return success();
}

LogicalResult Translator::runStatement() {
  if (scopes.size() <= limits::nesting && accept("{")) {
    scopes.emplace_back();
    return success();
  }
  if (scopes.size() > 1 && accept("}")) {
    scopes.pop_back();
    return success();
  }
  if (accept(";"))
    return success();
  if (StringRef(token).starts_with(".reg"))
    return declare(take());

  predicate = {};
  if (accept("@")) {
    opcode = "@";
    FailureOr<Value> condition = read(takeElement(), {1});
    if (failed(condition))
      return failure();
    predicate = *condition;
  }
  opcode = take();
  if (opcode == "griddepcontrol.wait" ||
      opcode == "griddepcontrol.launch_dependents")
    return expect(";");
  if (!isKnown(opcode)) {
    InFlightDiagnostic error = refuse("cannot use '" + opcode + "'");
    error.attachNote() << "only instructions on one thread's registers can be "
                          "checked; write accesses, barriers and branches in "
                          "the kernel itself";
    return error;
  }
  FailureOr<SmallVector<Operand>> operands = takeOperands();
  return failure(failed(operands) || failed(runInstruction(*operands)));
}

/// `.reg .b32 a, b<4>;`, where the space before the type may be missing.
LogicalResult Translator::declare(std::string directive) {
  if (directive == ".reg")
    directive += take();
  StringRef type = StringRef(directive).drop_front(strlen(".reg"));
  unsigned bits = llvm::StringSwitch<unsigned>(type)
                      .Case(".pred", 1)
                      .Cases({".b8", ".s8", ".u8"}, 8)
                      .Cases({".b16", ".s16", ".u16", ".f16", ".bf16"}, 16)
                      .Cases({".b32", ".s32", ".u32", ".f32"}, 32)
                      .Cases({".f16x2", ".bf16x2"}, 32)
                      .Cases({".b64", ".s64", ".u64", ".f64"}, 64)
                      .Default(0);
  if (!bits)
    return refuse("cannot declare a register of type '" + type + "'");
  Value zero = builder.zero(getLike(like, builder.getIntegerType(bits)));
  do {
    std::string name = take();
    if (name.empty() ||
        !(llvm::isAlpha(name[0]) || name[0] == '%' || name[0] == '_'))
      return refuse("cannot call a register '" + name + "'");
    if (!accept("<")) {
      scopes.back()[name] = zero;
      continue;
    }
    unsigned count = 0;
    if (StringRef(take()).getAsInteger(0, count))
      return refuse("needs a number of registers after '" + name + "<'");
    for (unsigned i = 0; i < count; ++i) {
      if (failed(spend()))
        return failure();
      scopes.back()[name + std::to_string(i)] = zero;
    }
    if (failed(expect(">")))
      return failure();
  } while (accept(","));
  return expect(";");
}

Element Translator::takeElement() {
  bool isNegated = accept("!") || accept("-");
  return {take(), isNegated};
}

FailureOr<SmallVector<Operand>> Translator::takeOperands() {
  SmallVector<Operand> operands;
  do {
    bool isVector = accept("{");
    Operand &operand = operands.emplace_back();
    do
      operand.push_back(takeElement());
    while (accept(isVector ? "," : "|"));
    if (isVector && failed(expect("}")))
      return failure();
  } while (accept(","));
  if (failed(expect(";")))
    return failure();
  return operands;
}

LogicalResult Translator::runInstruction(ArrayRef<Operand> operands) {
  std::string name = opcode;
  if (name == "lop3.b32") {
    const Element &last = operands.consume_back().front();
    std::optional<APInt> truths = parseLiteral(last.word, last.isNegated, {8});
    if (!truths)
      return refuse("needs a literal for the truth table of 'lop3.b32'");
    name += "." + std::to_string(truths->getZExtValue());
  }
  bool isTest = StringRef(name).starts_with("setp.");
  bool isPairTest = isTest && StringRef(name).ends_with("f16x2");
  if (isPairTest)
    name.resize(name.size() - 2);
  const Intrinsic &intrinsic = *Intrinsic::findInstruction(name);
  if (operands.size() != intrinsic.operands.size() + 1)
    return refuse("gives '" + opcode + "' the wrong number of operands");

  const Operand &target = operands.front();
  if (StringRef(name).starts_with("mov.b") &&
      (target.size() > 1 || operands[1].size() > 1))
    return moveVector(intrinsic.result.bits, target, operands[1]);
  bool hasComplement = isTest && intrinsic.operands.size() == 2;
  if (target.size() > (hasComplement || isPairTest ? 2 : 1) ||
      llvm::any_of(operands.drop_front(),
                   [](const Operand &each) { return each.size() > 1; }))
    return refuse("cannot give '" + opcode +
                  "' several registers as one operand");
  if (isPairTest)
    return comparePair(intrinsic, name, operands);

  bool isConversion = StringRef(name).starts_with("cvt.");
  SmallVector<Value> inputs;
  for (auto [operand, kind] :
       llvm::zip(operands.drop_front(), intrinsic.operands)) {
    FailureOr<Value> input = read(operand.front(), kind, isConversion);
    if (failed(input))
      return failure();
    inputs.push_back(*input);
  }
  Value result = call(name, intrinsic, inputs);
  if (target.size() == 2 && failed(write(target[1], builder.negate(result))))
    return failure();
  return write(target[0], result, intrinsic.result.isSigned, isConversion);
}

/// `mov.b32 {low, high}, x` and `mov.b32 x, {low, high}`.
LogicalResult Translator::moveVector(unsigned bits, const Operand &to,
                                     const Operand &from) {
  size_t count = std::max(to.size(), from.size());
  if ((count != 2 && count != 4) || bits / count < 8 ||
      std::min(to.size(), from.size()) > 1)
    return refuse("cannot cut the value of '" + opcode + "' into these parts");
  Value whole;
  unsigned part = bits / from.size();
  for (auto [i, source] : llvm::enumerate(from)) {
    FailureOr<Value> value = read(source, {part});
    if (failed(value))
      return failure();
    Value wide = builder.resizeUnsigned(*value, bits);
    whole = i == 0 ? wide
                   : builder.apply<arith::OrIOp>(
                         whole, builder.apply<arith::ShLIOp>(wide, i * part));
  }
  part = bits / to.size();
  for (auto [i, target] : llvm::enumerate(to))
    if (failed(write(
            target,
            builder.resize(
                i == 0 ? whole : builder.apply<arith::ShRUIOp>(whole, i * part),
                part))))
      return failure();
  return success();
}

/// `setp.lt.f16x2 low|high, a, b`, as a `setp` for each half.
LogicalResult Translator::comparePair(const Intrinsic &half, StringRef name,
                                      ArrayRef<Operand> operands) {
  SmallVector<Value> lanes[2];
  for (auto [i, operand] : llvm::enumerate(operands.drop_front())) {
    FailureOr<Value> input = read(operand.front(), {i < 2 ? 32U : 1U});
    if (failed(input))
      return failure();
    lanes[0].push_back(i < 2 ? builder.resize(*input, 16) : *input);
    lanes[1].push_back(
        i < 2 ? builder.resize(builder.apply<arith::ShRUIOp>(*input, 16), 16)
              : *input);
  }
  for (auto [target, inputs] : llvm::zip(operands.front(), lanes))
    if (failed(write(target, call(name, half, inputs))))
      return failure();
  return success();
}

/// Takes and gives integers.
Value Translator::call(StringRef name, const Intrinsic &intrinsic,
                       ValueRange inputs) {
  MLIRContext *context = builder.getContext();
  SmallVector<Value> operands;
  for (auto [input, kind] : llvm::zip(inputs, intrinsic.operands))
    operands.push_back(builder.bitcast(input, getRegisterType(kind, context)));
  return builder.getBits(IntrinsicOp::create(
      builder, getLike(like, getRegisterType(intrinsic.result, context)), name,
      operands));
}

Value *Translator::find(StringRef name) {
  for (llvm::StringMap<Value> &scope : llvm::reverse(scopes))
    if (auto found = scope.find(name); found != scope.end())
      return &found->second;
  return nullptr;
}

/// Null for one that differs among the threads of a block, such as `%tid.x`.
Value Translator::readSpecial(StringRef name) {
  if (const Intrinsic *special = Intrinsic::findRegister(name))
    return SpecialRegisterOp::create(
        builder, builder.getIntegerType(special->result.bits), name);
  auto [stem, letter] = name.split('.');
  std::optional<GridAxis> axis = symbolizeGridAxis(letter);
  Type i32 = builder.getI32Type();
  if (axis && stem == "%ctaid")
    return ProgramIdOp::create(builder, i32, *axis);
  if (axis && stem == "%nctaid")
    return NumProgramsOp::create(builder, i32, *axis);
  return {};
}

FailureOr<Value> Translator::read(const Element &source, Register kind,
                                  bool mayBeWider) {
  StringRef word = source.word;
  if (!word.empty() && (llvm::isDigit(word[0]) || word[0] == '.')) {
    std::optional<APInt> bits = parseLiteral(word, source.isNegated, kind);
    if (!bits)
      return refuse("cannot give '" + opcode + "' the literal '" + word + "'");
    return builder.constant(getLike(like, builder.getIntegerType(kind.bits)),
                            bits->getSExtValue());
  }
  Value *declared = find(word);
  Value value = declared ? *declared : readSpecial(word);
  if (!value)
    return refuse("cannot read '" + word + "'");
  unsigned bits = getWidth(value);
  // A byte is converted from a register of any width.
  bool fits =
      bits == kind.bits ||
      (mayBeWider && (bits > kind.bits || (bits == 8 && kind.bits == 16)));
  if (!fits)
    return refuse("gives '" + opcode + "' the " + Twine(bits) +
                  "-bit register '" + word + "' for an operand of " +
                  Twine(kind.bits));
  if (source.isNegated && bits != 1)
    return refuse("cannot negate '" + word + "', which is no predicate");
  value = builder.resizeUnsigned(builder.spread(value, like), kind.bits);
  return source.isNegated ? builder.negate(value) : value;
}

LogicalResult Translator::write(const Element &target, Value value,
                                bool isSigned, bool mayBeWider) {
  if (target.word == "_")
    return success();
  Value *slot = find(target.word);
  if (!slot || target.isNegated)
    return refuse("cannot write '" + target.word + "'");
  unsigned bits = getWidth(*slot), own = getWidth(value);
  if (bits != own && !(mayBeWider && (bits > own || (bits == 8 && own == 16))))
    return refuse("gives '" + opcode + "' the " + Twine(bits) +
                  "-bit register '" + target.word + "' for a result of " +
                  Twine(own));
  value = isSigned ? builder.resize(value, bits)
                   : builder.resizeUnsigned(value, bits);
  *slot = predicate ? builder.select(predicate, value, *slot) : value;
  return success();
}

LogicalResult mlir::kernel::translateAsm(StringRef text,
                                         MutableArrayRef<Value> registers,
                                         int64_t &budget,
                                         CompositeBuilder &builder) {
  return Translator(text, budget, builder).run(registers);
}
