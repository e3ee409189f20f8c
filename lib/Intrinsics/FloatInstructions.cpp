//===- FloatInstructions.cpp - PTX on floats, and comparisons -------------===//

#include "Opcode.h"

#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mlir::kernel;
using namespace mlir::kernel::opcodes;
using llvm::RoundingMode;

static RoundingMode getRounding(const Opcode &op) {
  for (auto [name, mode] : {std::pair("rz", RoundingMode::TowardZero),
                            std::pair("rm", RoundingMode::TowardNegative),
                            std::pair("rp", RoundingMode::TowardPositive),
                            std::pair("rna", RoundingMode::NearestTiesToAway)})
    if (op.has(name) || op.has(std::string(name) + "i"))
      return mode;
  return RoundingMode::NearestTiesToEven;
}

static APFloat convert(APFloat value, const llvm::fltSemantics &format,
                       RoundingMode mode) {
  bool isInexact = false;
  value.convert(format, mode, &isInexact);
  return value;
}

/// The `.ftz` of a `cvt` is only about f32.
static APFloat flush(const Opcode &op, const APFloat &value) {
  bool applies =
      op.has("ftz") &&
      (op.head != "cvt" || &value.getSemantics() == &APFloat::IEEEsingle());
  return applies && value.isDenormal()
             ? APFloat::getZero(value.getSemantics(), value.isNegative())
             : value;
}

static APFloat read(const Opcode &op, uint64_t word, unsigned lane) {
  const OperandType &type = op.getSource();
  return flush(op, {*type.format, APInt(type.bits, type.getLane(word, lane))});
}

/// The bits of one lane of the result.
static uint64_t write(const Opcode &op, APFloat value) {
  const OperandType &type = op.getDestination();
  APFloat zero = APFloat::getZero(*type.format);
  value = flush(op, value);
  if (op.has("sat"))
    value = value.isNaN()
                ? zero
                : minimum(maximum(value, zero), APFloat::getOne(*type.format));
  if (op.has("relu"))
    value = maximum(value, zero);
  APInt bits = value.bitcastToAPInt();
  if (value.isNaN() && type.bits < 64)
    bits = APInt::getSignedMaxValue(bits.getBitWidth());
  // A tf32 lies in the high bits of its register.
  return bits.getZExtValue() << (type.bits - bits.getBitWidth());
}

static APFloat takeRoot(const APFloat &value, RoundingMode mode) {
  double square = value.convertToDouble();
  APFloat root = convert(APFloat(std::sqrt(square)), value.getSemantics(),
                         RoundingMode::NearestTiesToEven);
  long double nearest = root.convertToDouble();
  long double excess =
      std::fma(nearest, nearest, -static_cast<long double>(square));
  if (mode == RoundingMode::TowardPositive
          ? excess < 0
          : mode != RoundingMode::NearestTiesToEven && excess > 0)
    root.next(/*nextDown=*/excess > 0);
  return root;
}

static APFloat takeExtreme(const Opcode &op, APFloat a, APFloat b) {
  bool isNegative = a.isNegative() != b.isNegative();
  if (op.has("abs")) {
    a.clearSign();
    b.clearSign();
  }
  APFloat result = op.head == "min" ? minimumnum(a, b) : maximumnum(a, b);
  if (op.has("NaN"))
    result = op.head == "min" ? minimum(a, b) : maximum(a, b);
  return op.has("xorsign") && isNegative ? -result : result;
}

static APFloat approximate(const Opcode &op, const APFloat &value) {
  using Function = double (*)(double);
  Function function = llvm::StringSwitch<Function>(op.head)
                          .Case("sin", std::sin)
                          .Case("cos", std::cos)
                          .Case("lg2", std::log2)
                          .Case("ex2", std::exp2)
                          .Case("tanh", std::tanh)
                          .Default(+[](double x) { return 1 / std::sqrt(x); });
  return convert(APFloat(function(value.convertToDouble())),
                 value.getSemantics(), RoundingMode::NearestTiesToEven);
}

static APFloat calculateLane(const Opcode &op, ArrayRef<APFloat> x) {
  APFloat a = op.head == "rcp" ? APFloat::getOne(x[0].getSemantics()) : x[0];
  RoundingMode mode = getRounding(op);
  if (op.head == "add")
    a.add(x[1], mode);
  else if (op.head == "sub")
    a.subtract(x[1], mode);
  else if (op.head == "mul")
    a.multiply(x[1], mode);
  else if (op.head == "div" || op.head == "rcp")
    a.divide(x.back(), mode);
  else if (op.head == "fma" || op.head == "mad")
    a.fusedMultiplyAdd(x[1], x[2], mode);
  else if (op.head == "sqrt")
    a = takeRoot(a, mode);
  else if (op.head == "min" || op.head == "max")
    a = takeExtreme(op, a, x[1]);
  else if (op.head == "abs")
    a.clearSign();
  else if (op.head == "neg")
    a.changeSign();
  else
    a = approximate(op, a);
  return a;
}

static uint64_t calculate(const Opcode &op, Operands x) {
  uint64_t result = 0;
  for (unsigned lane = 0; lane < op.getSource().lanes; ++lane) {
    llvm::SmallVector<APFloat, 3> values;
    for (uint64_t word : x)
      values.push_back(read(op, word, lane));
    result |= write(op, calculateLane(op, values))
              << lane * op.getSource().bits;
  }
  return result;
}

/// The sign is the first operand's.
static uint64_t copySign(const Opcode &op, Operands x) {
  uint64_t sign = uint64_t(1) << (op.getSource().bits - 1);
  return (x[0] & sign) | (x[1] & ~sign);
}

static uint64_t classify(const Opcode &op, Operands x) {
  APFloat a = read(op, x[0], 0);
  return llvm::StringSwitch<bool>(op.modifiers[0])
      .Case("finite", a.isFinite())
      .Case("infinite", a.isInfinity())
      .Case("number", !a.isNaN())
      .Case("notanumber", a.isNaN())
      .Case("normal", a.isNormal() || a.isZero())
      .Default(a.isDenormal());
}

static APFloat::cmpResult order(const Opcode &op, Operands x, unsigned lane) {
  const OperandType &type = op.getSource();
  if (type.format)
    return read(op, x[0], lane).compare(read(op, x[1], lane));
  llvm::APSInt a(type.getInteger(x[0]), !type.isSigned);
  llvm::APSInt b(type.getInteger(x[1]), !type.isSigned);
  return a == b  ? APFloat::cmpEqual
         : a < b ? APFloat::cmpLessThan
                 : APFloat::cmpGreaterThan;
}

static bool compareLane(const Opcode &op, Operands x, unsigned lane) {
  constexpr unsigned less = 1 << APFloat::cmpLessThan,
                     equal = 1 << APFloat::cmpEqual,
                     greater = 1 << APFloat::cmpGreaterThan,
                     unordered = 1 << APFloat::cmpUnordered;
  unsigned accepted = 0;
  for (StringRef word : op.modifiers) {
    accepted |= word.consume_back("u") || word == "nan" ? unordered : 0;
    accepted |= llvm::StringSwitch<unsigned>(word)
                    .Case("eq", equal)
                    .Case("ne", less | greater)
                    .Cases({"lt", "lo"}, less)
                    .Cases({"le", "ls"}, less | equal)
                    .Cases({"gt", "hi"}, greater)
                    .Cases({"ge", "hs"}, greater | equal)
                    .Case("num", less | equal | greater)
                    .Default(0);
  }
  bool holds = accepted >> order(op, x, lane) & 1, other = x.back();
  if (x.size() == 2)
    return holds;
  return op.has("and")  ? holds && other
         : op.has("or") ? holds || other
                        : holds != other;
}

/// For `set`, true is 1.0 or all ones, in each lane.
static uint64_t compare(const Opcode &op, Operands x) {
  if (op.head == "setp")
    return compareLane(op, x, 0);
  const OperandType &type = op.getDestination();
  unsigned lanes = op.getSource().lanes, bits = type.bits * type.lanes / lanes;
  uint64_t truth =
      type.format
          ? APFloat::getOne(*type.format).bitcastToAPInt().getZExtValue()
          : llvm::maskTrailingOnes<uint64_t>(bits);
  uint64_t result = 0;
  for (unsigned lane = 0; lane < lanes; ++lane)
    result |= compareLane(op, x, lane) ? truth << lane * bits : 0;
  return result;
}

static uint64_t convertToInteger(const Opcode &op, Operands x) {
  const OperandType &type = op.getDestination();
  APFloat value = read(op, x[0], 0);
  llvm::APSInt result(type.bits, !type.isSigned);
  bool isExact = false;
  value.convertToInteger(result, getRounding(op), &isExact);
  if (value.isNaN() && (type.bits == 64 || op.getSource().bits == 64))
    result.setSignBit();
  return result.extOrTrunc(64).getZExtValue();
}

static uint64_t convertFromInteger(const Opcode &op, Operands x) {
  APFloat result(*op.getDestination().format);
  result.convertFromAPInt(op.getSource().getInteger(x[0]),
                          op.getSource().isSigned, getRounding(op));
  return write(op, result);
}

/// Of two operands, the first goes to the high lane.
static uint64_t convertFloats(const Opcode &op, Operands x) {
  // The hardware keeps the sign and the payload of a NaN here, as far as they
  // fit.
  constexpr uint64_t tf32Bits = 0xffffe000;
  if (op.has("rna") && read(op, x[0], 0).isNaN())
    return x[0] & tf32Bits;
  const OperandType &type = op.getDestination();
  uint64_t result = 0;
  for (unsigned lane = 0; lane < type.lanes; ++lane) {
    APFloat source =
        x.size() == 2 ? read(op, x[1 - lane], 0) : read(op, x[0], lane);
    if (op.has("rni") || op.has("rzi") || op.has("rmi") || op.has("rpi"))
      source.roundToIntegral(getRounding(op));
    APFloat value = convert(source, *type.format, getRounding(op));
    if (op.has("satfinite") && !source.isNaN() && !value.isFinite())
      value = APFloat::getLargest(*type.format, source.isNegative());
    result |= write(op, value) << lane * type.bits;
  }
  return result;
}

static void addArithmetic(std::vector<Family> &families) {
  std::string rounded = ".r{n,z,m,p}", mayRound = "{,.rn,.rz,.rm,.rp}";
  std::string single = "{,.ftz}.f32", half = "{,.ftz}.f16{,x2}",
              brain = ".bf16{,x2}";
  auto add = [&](const std::string &spellings, size_t operands,
                 unsigned capability = 0) {
    families.push_back(
        {spellings, StringRef("ssss", operands + 1), calculate, capability});
  };
  add("{add,sub,mul}" + mayRound + "{,.ftz}{,.sat}.f32", 2);
  add("{add,sub,mul}" + mayRound + ".f64", 2);
  add("{add,sub,mul}{,.rn}{,.ftz}{,.sat}.f16{,x2}", 2);
  add("{add,sub,mul}{,.rn}" + brain, 2, 90);
  add("{fma,mad}" + rounded + "{,.ftz}{,.sat}.f32", 3);
  add("{fma,mad}" + rounded + ".f64", 3);
  add("fma.rn{,.ftz}{,.sat,.relu}.f16{,x2}", 3);
  add("fma.rn{,.relu}" + brain, 3);
  add("div.{approx,full,rn,rz,rm,rp}" + single, 2);
  add("div" + rounded + ".f64", 2);
  add("{rcp,sqrt}.{approx,rn,rz,rm,rp}" + single, 1);
  add("{rcp,sqrt}" + rounded + ".f64", 1);
  add("{rsqrt,sin,cos,lg2,ex2}.approx" + single, 1);
  add("{rcp.approx.ftz,rsqrt.approx.ftz,rsqrt.approx}.f64", 1);
  add("tanh.approx.f32", 1);
  add("{tanh,ex2}.approx.f16{,x2}", 1);
  add("{tanh.approx,ex2.approx.ftz}" + brain, 1, 90);
  add("{abs,neg}.f64", 1);
  add("{min,max}.f64", 2);
  for (const std::string &types : {single, half, brain}) {
    add("{abs,neg}" + types, 1);
    add("{min,max}{,.NaN}" + types, 2);
    add("{min,max}{,.NaN}.xorsign.abs" + types, 2, 86);
  }
  families.push_back({"copysign.f{32,64}", "sss", copySign});
}

static void addComparisons(std::vector<Family> &families) {
  std::string reals = ".{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}";
  auto add = [&](const std::string &tests, const std::string &types,
                 unsigned capability = 0) {
    families.push_back({"setp" + tests + types, "pss", compare, capability});
    families.push_back({"setp" + tests + ".{and,or,xor}" + types, "pssp",
                        compare, capability});
  };
  add(".{eq,ne}", ".b{16,32,64}");
  add(".{eq,ne,lt,le,gt,ge}", ".{s,u}{16,32,64}");
  add(".{lo,ls,hi,hs}", ".u{16,32,64}");
  add(reals, "{,.ftz}.f{16,32}");
  add(reals, ".f64");
  add(reals, ".bf16", 90);
  llvm::append_range(
      families,
      std::initializer_list<Family>{
          {"set.{eq,ne,lt,le,gt,ge}.{u,s,f}32.{s,u}{16,32,64}", "dss", compare},
          {"set" + reals + ".{u,s,f}32.f{32,64}", "dss", compare},
          {"set" + reals + ".{u32,s32,f16x2}.f16x2", "dss", compare},
          {"set" + reals + ".{u32,s32,bf16x2}.bf16x2", "dss", compare, 90},
          {"testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,"
           "64}",
           "ps", classify}});
}

std::vector<Family> opcodes::getFloatFamilies() {
  std::string rounded = "cvt.r{n,z,m,p}", whole = "cvt.r{n,z,m,p}i";
  std::string mayBeWhole = "cvt{,.rni,.rzi,.rmi,.rpi}";
  std::string integers = ".{s,u}{8,16,32,64}", bytes = ".{e4m3,e5m2}x2";
  std::string narrowing = "cvt.r{n,z}{,.relu}{,.satfinite}.{f,bf}16";
  std::vector<Family> families = {
      {whole + "{,.sat}" + integers + ".f{16,64}", "ds", convertToInteger},
      {whole + "{,.ftz}{,.sat}" + integers + ".f32", "ds", convertToInteger},
      {whole + ".{s,u}{16,32,64}.bf16", "ds", convertToInteger, 90},
      {rounded + "{,.sat}.f{16,32,64}" + integers, "ds", convertFromInteger},
      {rounded + ".bf16.{s,u}{16,32,64}", "ds", convertFromInteger, 90},
      {mayBeWhole + "{,.ftz}{,.sat}.f32.f32", "ds", convertFloats},
      {mayBeWhole + "{,.sat}.{f16.f16,f64.f64}", "ds", convertFloats},
      {"cvt{,.ftz}{,.sat}.{f32.f16,f64.f32}", "ds", convertFloats},
      {"cvt.{f32.bf16,f64.f16}", "ds", convertFloats},
      {"cvt.f64.bf16", "ds", convertFloats, 90},
      {rounded + "{,.ftz}{,.sat}.{f16.f32,f32.f64}", "ds", convertFloats},
      {rounded + ".f16.f64", "ds", convertFloats},
      {rounded + ".{bf16.f64,bf16.f16,f16.bf16}", "ds", convertFloats, 90},
      {"cvt.r{m,p}.bf16.f32", "ds", convertFloats, 90},
      {narrowing + ".f32", "ds", convertFloats},
      {narrowing + "x2.f32", "dss", convertFloats},
      {"cvt.rna{,.satfinite}.tf32.f32", "ds", convertFloats},
      {"cvt.r{n,z}{,.relu}.tf32.f32", "ds", convertFloats, 90},
      {"cvt.rn.satfinite{,.relu}" + bytes + ".f32", "dss", convertFloats, 89},
      {"cvt.rn.satfinite{,.relu}" + bytes + ".f16x2", "ds", convertFloats, 89},
      {"cvt.rn{,.relu}.f16x2" + bytes, "ds", convertFloats, 89},
  };
  addArithmetic(families);
  addComparisons(families);
  return families;
}
