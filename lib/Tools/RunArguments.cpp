//===- RunArguments.cpp - The arguments of kernel-run ---------------------===//

#include "RunArguments.h"

#include "kernel/Tools/Files.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

using namespace kernelopt;
using llvm::APFloat;
using llvm::APInt;
using llvm::StringRef;

/// A decimal or 0x integer of any size, with a bit to spare for its sign.
static std::optional<APInt> parseInteger(StringRef text) {
  bool isNegative = text.consume_front("-");
  if (!isNegative)
    text.consume_front("+");
  unsigned radix = text.consume_front_insensitive("0x") ? 16 : 10;
  APInt value;
  if (text.getAsInteger(radix, value))
    return std::nullopt;
  value = value.zext(std::max(value.getBitWidth(), 64U) + 1);
  return isNegative ? -value : value;
}

static const llvm::fltSemantics &getSemantics(ElementType type) {
  switch (type) {
  case ElementType::F16:
    return APFloat::IEEEhalf();
  case ElementType::BF16:
    return APFloat::BFloat();
  case ElementType::F32:
    return APFloat::IEEEsingle();
  case ElementType::F8E4M3FN:
    return APFloat::Float8E4M3FN();
  case ElementType::F8E5M2:
    return APFloat::Float8E5M2();
  default:
    return APFloat::IEEEdouble();
  }
}

/// The bits of `word` as a float, or nothing if it is no number.
static std::optional<uint64_t> parseFloat(StringRef word, ElementType type,
                                          bool &overflows) {
  APFloat value(getSemantics(type));
  std::string text = word.lower();
  if (text == "infinity" || text == "-infinity" || text == "+inf")
    text = text[0] == '-' ? "-inf" : "inf";
  if (text.starts_with("0x") || text.starts_with("-0x"))
    text += StringRef(text).contains('p') ? "" : "p0";
  auto status = value.convertFromString(text, APFloat::rmNearestTiesToEven);
  if (!status) {
    llvm::consumeError(status.takeError());
    return std::nullopt;
  }
  overflows = (*status & APFloat::opOverflow) ||
              (StringRef(text).ends_with("inf") && !value.isInfinity());
  return value.bitcastToAPInt().getZExtValue();
}

static Result<HostArgument> parseScalar(StringRef word,
                                        const ArgumentDescription &wanted) {
  auto refuse = [&](ErrorKind kind, const std::string &why) {
    return makeError(kind, "argument '" + wanted.name + "' is a scalar " +
                               std::string(getSpelling(wanted.type)) +
                               ", and '" + word.str() + "' " + why);
  };
  if (word.ends_with_insensitive(".npy"))
    return refuse(ErrorKind::Launch, "is an array");
  if (word.equals_insensitive("true") || word.equals_insensitive("false"))
    word = word.equals_insensitive("true") ? "1" : "0";
  bool overflows = false;
  std::optional<uint64_t> real = parseFloat(word, wanted.type, overflows);
  if (!real)
    return refuse(ErrorKind::Input, "is not a number");
  if (!isInteger(wanted.type)) {
    if (overflows)
      return refuse(ErrorKind::Launch, "does not fit");
    return HostArgument{wanted.type, *real};
  }

  std::optional<APInt> value = parseInteger(word);
  if (!value)
    return refuse(ErrorKind::Launch, "is not an integer");
  // Integers have no sign of their own, so hexadecimal may give the bits.
  unsigned width =
      wanted.type == ElementType::I1 ? 1 : getBytes(wanted.type) * 8;
  bool isBits = width == 1 || word.starts_with_insensitive("0x");
  if (isBits ? !value->isIntN(width) : !value->isSignedIntN(width))
    return refuse(ErrorKind::Launch, "does not fit");
  return HostArgument{wanted.type, value->trunc(width).getZExtValue()};
}

/// NumPy has no bf16 or f8, so an array of integers or raw bytes of the right
/// size gives their bits. That is also how ml_dtypes saves them.
static std::optional<ElementType> getElementType(const NpyArray &array,
                                                 ElementType wanted) {
  bool isForeign = wanted == ElementType::BF16 ||
                   wanted == ElementType::F8E4M3FN ||
                   wanted == ElementType::F8E5M2;
  bool holdsIntegers = array.kind == 'i' || array.kind == 'u';
  if (isForeign && getBytes(wanted) == array.itemBytes &&
      (holdsIntegers || array.kind == 'V'))
    return wanted;
  if (array.kind == 'b')
    return ElementType::I1;
  if (array.kind == 'f' && array.itemBytes == 1)
    return ElementType::F8E5M2;
  if (array.kind == 'V')
    return std::nullopt;
  return parseElementType((holdsIntegers ? "i" : "f") +
                          std::to_string(array.itemBytes * 8));
}

static Result<HostArgument> parseArray(const std::string &path,
                                       const ArgumentDescription &wanted) {
  auto refuse = [&](const std::string &why) {
    return makeError(ErrorKind::Launch,
                     "argument '" + wanted.name + "' is a buffer of " +
                         std::string(getSpelling(wanted.type)) + ", and '" +
                         path + "' " + why);
  };
  Result<std::string> contents = readFile(path, SIZE_MAX, npyMagic);
  if (bool overflows = false;
      contents.failed() && parseFloat(path, ElementType::F64, overflows))
    return refuse("is a number, not a .npy file");
  if (contents.failed())
    return std::move(contents.getError());
  Result<NpyArray> array = parseNpy(std::move(*contents));
  if (array.failed())
    return makeError(ErrorKind::Input,
                     "'" + path + "' " + array.getError().message);
  std::optional<ElementType> type = getElementType(*array, wanted.type);
  if (!type)
    return refuse("holds raw items of " + std::to_string(array->itemBytes) +
                  " byte(s)");

  // The order of a file says nothing about the kernel, unless the kernel is
  // declared column-major.
  if (!wanted.strides || wanted.strides->size() < 2 ||
      wanted.strides->front() != 1)
    array->makeRowMajor();
  std::vector<int64_t> strides = array->getStrides();
  return HostArgument{*type, 0, std::move(*array), std::move(strides)};
}

Result<HostArgument> HostArgument::parse(const std::string &word,
                                         const ArgumentDescription &wanted) {
  return wanted.isBuffer ? parseArray(word, wanted) : parseScalar(word, wanted);
}

Argument HostArgument::get(Address address) const {
  if (!array)
    return {type, false, bits};
  return {type, true, address, array->shape, strides};
}

Result<Grid> kernelopt::parseGrid(const std::string &text) {
  llvm::SmallVector<StringRef> extents;
  StringRef(text).split(extents, ',');
  Grid grid = {1, 1, 1};
  for (auto [axis, extent] : llvm::enumerate(extents))
    if (axis >= grid.size() || extent.trim().getAsInteger(10, grid[axis]) ||
        grid[axis] < 0)
      return makeError(
          ErrorKind::Input,
          "--grid takes one to three counts of blocks, as in 8,4; not '" +
              text + "'");
  return grid;
}
