//===- DescriptionJSON.cpp - The launch description as JSON ---------------===//

#include "kernel/Runtime/Description.h"
#include "kernel/Runtime/TensorMap.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <charconv>

using namespace kernelopt;
using Json = nlohmann::json;
using Kind = ParameterDescription::Kind;

/// In the order of `ParameterDescription::Kind`.
static constexpr std::string_view parameterKinds[] = {
    "scalar",       "address", "extent", "stride", "workspace", "tensor_map",
    "fault_record", "cells",   "marks",  "gaps",   "clocks"};

//===----------------------------------------------------------------------===//
// The fields of each object
//===----------------------------------------------------------------------===//

namespace {
enum class Presence : uint8_t {
  Required,
  /// Some released description lacks it, and then the struct's default holds.
  Optional,
  /// Also left out when it is empty or false.
  UnlessEmpty,
};

template <typename Struct, typename Member>
struct Field {
  const char *key;
  Member Struct::*member;
  Presence presence = Presence::Required;
};
} // namespace

/// Both the writer and the reader go by these. A field that is added to a
/// released object must not be `Required`.
template <typename Struct>
constexpr std::tuple<> fields;

template <>
constexpr std::tuple fields<SourceLocation> = {
    Field{"file", &SourceLocation::file}, Field{"line", &SourceLocation::line},
    Field{"column", &SourceLocation::column}};

template <>
constexpr std::tuple fields<ArgumentDescription> = {
    Field{"name", &ArgumentDescription::name},
    Field{"type", &ArgumentDescription::type}};

template <>
constexpr std::tuple fields<Requirement> = {
    Field{"condition", &Requirement::condition},
    Field{"message", &Requirement::message},
    Field{"location", &Requirement::location},
    Field{"optimistic", &Requirement::optimistic}};

template <>
constexpr std::tuple fields<WorkspaceDescription> = {
    Field{"name", &WorkspaceDescription::name},
    Field{"type", &WorkspaceDescription::type},
    Field{"extents", &WorkspaceDescription::extents},
    Field{"zeroed", &WorkspaceDescription::zeroed}};

template <>
constexpr std::tuple fields<TensorMapDescription> = {
    Field{"argument", &TensorMapDescription::argument},
    Field{"offset", &TensorMapDescription::offset},
    Field{"extents", &TensorMapDescription::extents},
    Field{"strides", &TensorMapDescription::strides},
    Field{"box", &TensorMapDescription::box},
    Field{"element_bytes", &TensorMapDescription::elementBytes},
    Field{"swizzle", &TensorMapDescription::swizzle}};

template <>
constexpr std::tuple fields<FaultSite> = {
    Field{"tag", &FaultSite::tag},
    Field{"message", &FaultSite::message},
    Field{"location", &FaultSite::location},
    Field{"guard", &FaultSite::isGuard},
    Field{"shape", &FaultSite::shape},
    Field{"selects", &FaultSite::selects, Presence::UnlessEmpty},
    Field{"origin", &FaultSite::origin, Presence::UnlessEmpty},
    Field{"check", &FaultSite::isCheck, Presence::UnlessEmpty}};

template <>
constexpr std::tuple fields<CheckedBuffer> = {
    Field{"workspace", &CheckedBuffer::isWorkspace},
    Field{"index", &CheckedBuffer::index},
    Field{"read", &CheckedBuffer::isRead},
    Field{"loads_marks", &CheckedBuffer::loadsMarks},
    Field{"granule", &CheckedBuffer::granule},
    Field{"cell_bytes", &CheckedBuffer::cellBytes}};

template <>
constexpr std::tuple fields<CheckDescription> = {
    Field{"finds_races", &CheckDescription::findsRaces},
    Field{"buffers", &CheckDescription::buffers},
    Field{"loads", &CheckDescription::loads}};

template <>
constexpr std::tuple fields<KernelDescription> = {
    Field{"name", &KernelDescription::name},
    Field{"entry", &KernelDescription::entry},
    Field{"threads", &KernelDescription::threads},
    Field{"cluster_size", &KernelDescription::clusterSize, Presence::Optional},
    Field{"shared_bytes", &KernelDescription::sharedBytes},
    Field{"may_alias", &KernelDescription::mayAlias},
    Field{"only_in_place", &KernelDescription::onlyInPlace,
          Presence::UnlessEmpty},
    Field{"prints", &KernelDescription::prints},
    Field{"cooperative", &KernelDescription::cooperative, Presence::Optional},
    Field{"starts_early", &KernelDescription::startsEarly, Presence::Optional},
    Field{"arguments", &KernelDescription::arguments},
    Field{"parameters", &KernelDescription::parameters},
    Field{"expressions", &KernelDescription::expressions},
    Field{"requirements", &KernelDescription::requirements},
    Field{"workspaces", &KernelDescription::workspaces},
    Field{"tensor_maps", &KernelDescription::tensorMaps, Presence::Optional},
    Field{"fault_sites", &KernelDescription::faultSites},
    Field{"check", &KernelDescription::check, Presence::UnlessEmpty}};

template <>
constexpr std::tuple fields<ProgramDescription> = {
    Field{"architecture", &ProgramDescription::architecture},
    Field{"kernels", &ProgramDescription::kernels}};

/// An argument has these too if it is a buffer, which the first of them shows.
static constexpr std::tuple bufferFields = {
    Field{"extents", &ArgumentDescription::extents},
    Field{"strides", &ArgumentDescription::strides, Presence::UnlessEmpty},
    Field{"alignment", &ArgumentDescription::alignment},
    Field{"written", &ArgumentDescription::written},
    Field{"apart", &ArgumentDescription::isApart, Presence::UnlessEmpty}};

template <typename T>
concept Object = std::tuple_size_v<decltype(fields<T>)> > 0;

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

static Json write(ElementType type) { return getSpelling(type); }

static Json write(const ParameterDescription &parameter) {
  return Json::array({parameterKinds[size_t(parameter.kind)], parameter.index,
                      parameter.dimension});
}

static Json write(const Expression &row) {
  Json json = Json::array({getSpelling(row.opcode), row.width});
  for (unsigned operand = 0; operand < getOperandCount(row.opcode); ++operand)
    json.push_back(row.operands[operand]);
  if (row.opcode == Opcode::Constant) {
    // JSON's numbers do not reach 128 bits.
    std::string digits;
    for (Bits rest = row.constant; rest || digits.empty(); rest >>= 4)
      digits.insert(digits.begin(), "0123456789abcdef"[size_t(rest & 15)]);
    json.push_back("0x" + digits);
  }
  return json;
}

template <typename T>
static Json write(const T &value);

template <typename T>
static Json write(const std::optional<T> &value) {
  return value ? write(*value) : Json();
}

template <typename T>
static Json write(const std::vector<T> &items) {
  Json json = Json::array();
  for (const T &item : items)
    json.push_back(write(item));
  return json;
}

template <typename T, typename Table>
static void writeFields(Json &json, const T &object, const Table &table) {
  auto add = [&](const auto &field) {
    const auto &value = object.*field.member;
    bool isEmpty = false;
    if constexpr (requires { value.has_value(); })
      isEmpty = !value.has_value();
    else if constexpr (requires { value.empty(); })
      isEmpty = value.empty();
    else if constexpr (std::is_same_v<decltype(value), const bool &>)
      isEmpty = !value;
    if (!isEmpty || field.presence != Presence::UnlessEmpty)
      json[field.key] = write(value);
  };
  std::apply([&](const auto &...each) { (add(each), ...); }, table);
}

template <typename T>
static Json write(const T &value) {
  Json json;
  if constexpr (Object<T>)
    writeFields(json, value, fields<T>);
  else
    json = value;
  if constexpr (std::is_same_v<T, ArgumentDescription>)
    if (value.isBuffer)
      writeFields(json, value, bufferFields);
  return json;
}

std::string kernelopt::toJSON(const ProgramDescription &program) {
  Json json = write(program);
  json["version"] = ProgramDescription::version;
  // PTX is ASCII, even in comments.
  return json.dump(-1, ' ', /*ensure_ascii=*/true,
                   Json::error_handler_t::replace);
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

namespace {
/// Each `read` says whether the JSON is a valid value of its type.
class Reader {
public:
  /// The innermost field that was missing or invalid.
  std::string culprit;

  template <typename T>
  bool field(const Json &object, const char *key, T &value) {
    auto found = object.find(key);
    return expect(found != object.end() && read(*found, value), key);
  }

  template <Object T>
  bool read(const Json &json, T &object) {
    return readFields(json, object, fields<T>) && complete(json, object);
  }

private:
  template <typename T, typename Table>
  bool readFields(const Json &json, T &object, const Table &table) {
    auto readOne = [&](const auto &each) {
      return (each.presence != Presence::Required &&
              !json.contains(each.key)) ||
             field(json, each.key, object.*each.member);
    };
    return std::apply(
        [&](const auto &...each) { return (readOne(each) && ...); }, table);
  }

  bool expect(bool holds, const char *key) {
    if (!holds && culprit.empty())
      culprit = key;
    return holds;
  }

  static bool read(const Json &json, bool &value) {
    value = json.is_boolean() && json.get<bool>();
    return json.is_boolean();
  }

  static bool read(const Json &json, int64_t &value) {
    if (!json.is_number_integer())
      return false;
    value = json.get<int64_t>();
    return value >= 0 || !json.is_number_unsigned();
  }

  static bool read(const Json &json, uint32_t &value) {
    int64_t wide = -1;
    bool isValid = read(json, wide) && std::in_range<uint32_t>(wide);
    value = uint32_t(wide);
    return isValid;
  }

  static bool read(const Json &json, std::string &value) {
    if (json.is_string())
      value = json.get<std::string>();
    return json.is_string();
  }

  template <typename T>
  static bool readName(const Json &json, T &value,
                       std::optional<T> parse(std::string_view)) {
    std::string name;
    std::optional<T> parsed = read(json, name) ? parse(name) : std::nullopt;
    value = parsed.value_or(T());
    return parsed.has_value();
  }

  static bool read(const Json &json, ElementType &type) {
    return readName(json, type, parseElementType);
  }

  template <typename T>
  bool read(const Json &json, std::vector<T> &items) {
    return json.is_array() &&
           std::all_of(json.begin(), json.end(), [&](const Json &item) {
             return read(item, items.emplace_back());
           });
  }

  template <typename T>
  bool read(const Json &json, std::optional<T> &value) {
    return read(json, value.emplace());
  }

  static bool read(const Json &json, ParameterDescription &parameter) {
    std::string name;
    if (!json.is_array() || json.size() != 3 || !read(json[0], name))
      return false;
    const auto *kind = std::ranges::find(parameterKinds, name);
    parameter.kind = Kind(kind - std::begin(parameterKinds));
    return kind != std::end(parameterKinds) && read(json[1], parameter.index) &&
           read(json[2], parameter.dimension);
  }

  static bool readHex(const Json &json, Bits &value) {
    std::string text;
    if (!read(json, text) || !text.starts_with("0x") || text.size() < 3 ||
        text.size() > 34)
      return false;
    for (const char &c : std::string_view(text).substr(2)) {
      unsigned digit = 0;
      if (std::from_chars(&c, &c + 1, digit, 16).ec != std::errc())
        return false;
      value = value << 4 | digit;
    }
    return true;
  }

  static bool read(const Json &json, Expression &row) {
    if (!json.is_array() || json.size() < 3 ||
        !readName(json[0], row.opcode, parseOpcode) ||
        !read(json[1], row.width) || row.width < 1 || row.width > 128)
      return false;
    if (row.opcode == Opcode::Constant)
      return json.size() == 3 && readHex(json[2], row.constant);
    if (json.size() != 2 + getOperandCount(row.opcode))
      return false;
    for (size_t operand = 0; operand + 2 < json.size(); ++operand)
      if (!read(json[operand + 2], row.operands[operand]))
        return false;
    return true;
  }

  // Each `complete` fills in and checks what an object's table cannot express.

  template <typename T>
  static bool complete(const Json &, T &) {
    return true;
  }

  bool complete(const Json &json, ArgumentDescription &argument) {
    argument.isBuffer = json.contains(std::get<0>(bufferFields).key);
    auto areMeasures = [&](const std::vector<int64_t> &measures) {
      return measures.size() == argument.extents.size() &&
             std::ranges::all_of(measures,
                                 [](int64_t m) { return m >= dynamic; });
    };
    return !argument.isBuffer ||
           (readFields(json, argument, bufferFields) &&
            expect(areMeasures(argument.extents), "extents") &&
            expect(!argument.strides || areMeasures(*argument.strides),
                   "strides") &&
            expect(argument.alignment > 0 &&
                       std::has_single_bit(uint64_t(argument.alignment)),
                   "alignment"));
  }

  bool complete(const Json &, TensorMapDescription &map) {
    return expect(!map.box.empty() &&
                      map.box.size() <= TensorMap::mostDimensions &&
                      map.extents.size() == map.box.size() &&
                      map.strides.size() == map.box.size(),
                  "box") &&
           expect(std::has_single_bit(map.elementBytes) &&
                      map.elementBytes <= 8,
                  "element_bytes");
  }

  bool complete(const Json &, FaultSite &site) {
    return expect(
               std::ranges::all_of(site.shape, [](int64_t e) { return e > 0; }),
               "shape") &&
           expect(std::ranges::all_of(site.origin,
                                      [](int64_t start) {
                                        return std::in_range<uint32_t>(start);
                                      }),
                  "origin");
  }

  bool complete(const Json &, KernelDescription &kernel) {
    return expect(kernel.threads >= 1 && kernel.threads <= 1024, "threads") &&
           expect(std::in_range<uint32_t>(kernel.sharedBytes),
                  "shared_bytes") &&
           expect(hasValidParameters(kernel), "parameters") &&
           expect(hasValidRows(kernel), "expressions") &&
           expect(hasValidCheck(kernel), "check");
  }

  static bool complete(const Json &, ProgramDescription &program) {
    for (KernelDescription &kernel : program.kernels)
      kernel.architecture = program.architecture;
    return true;
  }

  static bool isArgument(const KernelDescription &kernel, uint32_t index,
                         bool isBuffer) {
    return index < kernel.arguments.size() &&
           kernel.arguments[index].isBuffer == isBuffer;
  }

  static bool isDimension(const KernelDescription &kernel, uint32_t index,
                          uint32_t dimension) {
    return isArgument(kernel, index, true) &&
           dimension < kernel.arguments[index].extents.size();
  }

  static bool hasValidParameters(const KernelDescription &kernel) {
    bool endsInRecord = !kernel.parameters.empty() &&
                        kernel.parameters.back().kind == Kind::FaultRecord;
    return endsInRecord == !kernel.faultSites.empty() &&
           std::ranges::all_of(
               kernel.parameters, [&](const ParameterDescription &parameter) {
                 switch (parameter.kind) {
                 case Kind::Scalar:
                 case Kind::Address:
                   return isArgument(kernel, parameter.index,
                                     parameter.kind == Kind::Address);
                 case Kind::Extent:
                 case Kind::Stride:
                   return isDimension(kernel, parameter.index,
                                      parameter.dimension);
                 case Kind::Workspace:
                   return parameter.index < kernel.workspaces.size();
                 case Kind::TensorMap:
                   return parameter.index < kernel.tensorMaps.size();
                 case Kind::Cells:
                 case Kind::Marks:
                 case Kind::Gaps:
                   return kernel.check &&
                          parameter.index < kernel.check->buffers.size() &&
                          parameter.dimension < ArgumentCheck().gaps.size();
                 case Kind::Clocks:
                   return kernel.check.has_value();
                 case Kind::FaultRecord:
                   break;
                 }
                 return &parameter == &kernel.parameters.back();
               });
  }

  static bool hasValidCheck(const KernelDescription &kernel) {
    return !kernel.check ||
           std::ranges::all_of(
               kernel.check->buffers, [&](const CheckedBuffer &buffer) {
                 return buffer.granule > 0 &&
                        (buffer.isWorkspace
                             ? buffer.index < kernel.workspaces.size()
                             : isArgument(kernel, buffer.index, true));
               });
  }

  static bool isValidRow(const KernelDescription &kernel, size_t number) {
    const Expression &row = kernel.expressions[number];
    switch (row.opcode) {
    case Opcode::Constant:
      return true;
    case Opcode::Argument:
      return isArgument(kernel, row.operands[0], false);
    case Opcode::Extent:
    case Opcode::Stride:
      return isDimension(kernel, row.operands[0], row.operands[1]);
    case Opcode::NumPrograms:
      return row.operands[0] < 3;
    default:
      return std::ranges::max(row.operands) < number;
    }
  }

  static bool hasValidRows(const KernelDescription &kernel) {
    for (size_t number = 0; number < kernel.expressions.size(); ++number)
      if (!isValidRow(kernel, number))
        return false;
    auto isRow = [&](uint32_t row) { return row < kernel.expressions.size(); };
    for (const TensorMapDescription &map : kernel.tensorMaps)
      if (!isArgument(kernel, map.argument, true) || !isRow(map.offset) ||
          !std::ranges::all_of(map.extents, isRow) ||
          !std::ranges::all_of(map.strides, isRow))
        return false;
    return std::ranges::all_of(kernel.requirements, isRow,
                               &Requirement::condition) &&
           std::ranges::all_of(
               kernel.workspaces, [&](const WorkspaceDescription &workspace) {
                 return std::ranges::all_of(workspace.extents, isRow);
               });
  }
};
} // namespace

Result<ProgramDescription> kernelopt::parseDescription(std::string_view text) {
  auto refuse = [](const std::string &why) {
    return makeError(ErrorKind::Input, "the launch description " + why);
  };
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object())
    return refuse("is not a JSON object");
  Reader reader;
  int64_t version = 0;
  if (reader.field(json, "version", version) &&
      (version < 1 || version > ProgramDescription::version))
    return refuse("has version " + std::to_string(version) +
                  ", and this runtime reads versions 1 to " +
                  std::to_string(ProgramDescription::version) +
                  "; use a newer kernelopt, or compile the kernel again");
  ProgramDescription program;
  if (!reader.culprit.empty() || !reader.read(json, program))
    return refuse("has a missing or invalid '" + reader.culprit + "'");
  return program;
}
