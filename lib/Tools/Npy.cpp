//===- Npy.cpp - NumPy's file format --------------------------------------===//
//
// A magic string, a version, the header's length, the header, and the data. The
// header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
//
//===----------------------------------------------------------------------===//

#include "kernel/Tools/Npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>

using namespace kernelopt;

static_assert(std::endian::native == std::endian::little);

/// NumPy's own limit.
static constexpr size_t largestRank = 64;

static Error refuse(const std::string &why) { return {ErrorKind::Input, why}; }

namespace {
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  std::string_view type;
  bool hasFields = false;

  bool parse(NpyArray &array) {
    std::set<std::string_view> seen;
    return consume("{") &&
           parseList("}",
                     [&] {
                       std::string_view key;
                       return parseString(key) && seen.insert(key).second &&
                              consume(":") && parseValue(key, array);
                     }) &&
           seen.size() == 3;
  }

private:
  bool consume(std::string_view token) {
    rest.remove_prefix(
        std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    bool isNext = rest.starts_with(token);
    rest.remove_prefix(isNext ? token.size() : 0);
    return isNext;
  }

  template <typename ParseItem>
  bool parseList(std::string_view closing, ParseItem parseItem) {
    while (!consume(closing)) {
      if (!parseItem())
        return false;
      if (!consume(","))
        return consume(closing);
    }
    return true;
  }

  bool parseString(std::string_view &text) {
    char quote = consume("'") ? '\'' : consume("\"") ? '"' : '\0';
    size_t end = rest.find(quote);
    if (!quote || end == std::string_view::npos)
      return false;
    text = rest.substr(0, end);
    rest.remove_prefix(end + 1);
    return true;
  }

  bool parseExtent(std::vector<int64_t> &shape) {
    int64_t extent = -1;
    auto [end, error] = std::from_chars(rest.begin(), rest.end(), extent);
    rest.remove_prefix(end - rest.begin());
    consume("L"); // Python 2 wrote that.
    shape.push_back(extent);
    return error == std::errc() && extent >= 0 && shape.size() <= largestRank;
  }

  bool parseValue(std::string_view key, NpyArray &array) {
    if (key == "descr") {
      hasFields = consume("[");
      return !hasFields && parseString(type);
    }
    if (key == "fortran_order") {
      array.isFortranOrder = consume("True");
      return array.isFortranOrder || consume("False");
    }
    return key == "shape" && consume("(") &&
           parseList(")", [&] { return parseExtent(array.shape); });
  }

  std::string_view rest;
};
} // namespace

/// Reads a type such as "<f4", and says whether it is one of numbers.
static bool parseType(std::string_view type, NpyArray &array) {
  if (type.find_first_of("<>|=") == 0)
    type.remove_prefix(1);
  if (type.size() != 2 || type.find_first_of("biufV") != 0 ||
      type.find_first_of("1248") != 1)
    return false;
  array.kind = type[0];
  array.itemBytes = type[1] - '0';
  return array.kind != 'b' || array.itemBytes == 1;
}

/// Nothing if it overflows, as it may on the way to an extent of 0.
static std::optional<int64_t> getDataBytes(const NpyArray &array) {
  int64_t bytes = array.itemBytes;
  for (int64_t extent : array.shape)
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes))
      return std::nullopt;
  return std::ranges::count(array.shape, 0) ? 0 : bytes;
}

Result<NpyArray> kernelopt::parseNpy(std::string contents) {
  if (contents.starts_with("PK"))
    return refuse("is an archive; save one array with numpy.save");
  if (!contents.starts_with(npyMagic))
    return refuse("is not a .npy file");
  if (contents.size() < npyMagic.size() + 6)
    return refuse("is cut short");
  unsigned version = uint8_t(contents[npyMagic.size()]);
  if (version < 1 || version > 3)
    return refuse("has version " + std::to_string(version) +
                  " of the .npy format, not 1 to 3");
  size_t lengthStart = npyMagic.size() + 2,
         headerStart = lengthStart + (version == 1 ? 2 : 4), length = 0;
  for (size_t byte = headerStart; byte-- > lengthStart;)
    length = length << 8 | uint8_t(contents[byte]);
  if (contents.size() - headerStart < length)
    return refuse("is cut short");

  NpyArray array;
  HeaderParser header(std::string_view(contents).substr(headerStart, length));
  if (!header.parse(array))
    return refuse(header.hasFields ? "holds records, not numbers"
                                   : "has a malformed header");
  if (!parseType(header.type, array))
    return refuse("holds elements of type '" +
                  std::string(header.type.substr(0, 16)) +
                  "', which no kernel takes");
  bool isBigEndian = header.type.starts_with('>');
  std::optional<int64_t> bytes = getDataBytes(array);
  if (!bytes)
    return refuse("has a shape that is too large");
  contents.erase(0, headerStart + length);
  if (contents.size() < size_t(*bytes))
    return refuse("is cut short: its shape needs " + std::to_string(*bytes) +
                  " bytes of data, and it has " +
                  std::to_string(contents.size()));
  contents.resize(*bytes);

  if (isBigEndian)
    for (auto item = contents.begin(); item != contents.end();
         item += array.itemBytes)
      std::reverse(item, item + array.itemBytes);
  // NumPy takes any byte but 0 as true, and a kernel only 1.
  if (array.kind == 'b')
    std::ranges::replace_if(contents, [](char byte) { return byte != 0; }, 1);
  array.data = std::move(contents);
  return array;
}

std::vector<int64_t> NpyArray::getStrides() const {
  std::vector<int64_t> strides(shape.size());
  int64_t stride = 1;
  for (size_t step = 0; step < shape.size(); ++step) {
    size_t dimension = isFortranOrder ? step : shape.size() - 1 - step;
    strides[dimension] = stride;
    stride *= shape[dimension];
  }
  return strides;
}

void NpyArray::makeRowMajor() {
  if (!isFortranOrder)
    return;
  std::vector<int64_t> strides = getStrides(), index(shape.size());
  std::string rowMajor;
  rowMajor.reserve(data.size());
  for (int64_t source = 0; rowMajor.size() < data.size();) {
    rowMajor.append(data, source * itemBytes, itemBytes);
    for (size_t dimension = shape.size(); dimension-- > 0;) {
      source += strides[dimension];
      if (++index[dimension] < shape[dimension])
        break;
      source -= std::exchange(index[dimension], 0) * strides[dimension];
    }
  }
  data = std::move(rowMajor);
  isFortranOrder = false;
}

std::string kernelopt::writeNpy(const NpyArray &array) {
  std::string header =
      std::string("{'descr': '") + (array.itemBytes == 1 ? '|' : '<') +
      array.kind + std::to_string(array.itemBytes) +
      "', 'fortran_order': " + (array.isFortranOrder ? "True" : "False") +
      ", 'shape': (";
  for (int64_t extent : array.shape)
    header += std::to_string(extent) + ", ";
  header += "), }";
  // The data starts at a multiple of 64 bytes.
  size_t prefix = npyMagic.size() + 4;
  header.append(63 - (prefix + header.size()) % 64, ' ').append("\n");
  return std::string(npyMagic) + '\1' + '\0' + char(header.size() & 0xff) +
         char(header.size() >> 8) + header + array.data;
}
