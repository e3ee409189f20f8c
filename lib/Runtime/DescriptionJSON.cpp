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
    "scalar",    "address",    "extent",      "stride",
    "workspace", "tensor_map", "fault_record"};

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

static Json write(const SourceLocation &location) {
  return {{"file", location.file},
          {"line", location.line},
          {"column", location.column}};
}

static Json write(const ArgumentDescription &argument) {
  Json json = {{"name", argument.name}, {"type", getSpelling(argument.type)}};
  if (!argument.isBuffer)
    return json;
  json["extents"] = argument.extents;
  if (argument.strides)
    json["strides"] = *argument.strides;
  json["alignment"] = argument.alignment;
  json["written"] = argument.written;
  return json;
}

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

static Json write(const Requirement &requirement) {
  return {{"condition", requirement.condition},
          {"message", requirement.message},
          {"location", write(requirement.location)},
          {"optimistic", requirement.optimistic}};
}

static Json write(const WorkspaceDescription &workspace) {
  return {{"name", workspace.name},
          {"type", getSpelling(workspace.type)},
          {"extents", workspace.extents},
          {"zeroed", workspace.zeroed}};
}

static Json write(const TensorMapDescription &map) {
  return {{"argument", map.argument}, {"offset", map.offset},
          {"extents", map.extents},   {"strides", map.strides},
          {"box", map.box},           {"element_bytes", map.elementBytes},
          {"swizzle", map.swizzle}};
}

static Json write(const FaultSite &site) {
  Json json = {{"tag", site.tag},
               {"message", site.message},
               {"location", write(site.location)},
               {"guard", site.isGuard},
               {"shape", site.shape}};
  for (const SourceLocation &select : site.selects)
    json["selects"].push_back(write(select));
  return json;
}

static Json write(const KernelDescription &kernel);

template <typename T>
static Json write(const std::vector<T> &items) {
  Json json = Json::array();
  for (const T &item : items)
    json.push_back(write(item));
  return json;
}

static Json write(const KernelDescription &kernel) {
  return {{"name", kernel.name},
          {"entry", kernel.entry},
          {"threads", kernel.threads},
          {"shared_bytes", kernel.sharedBytes},
          {"may_alias", kernel.mayAlias},
          {"prints", kernel.prints},
          {"cooperative", kernel.cooperative},
          {"starts_early", kernel.startsEarly},
          {"arguments", write(kernel.arguments)},
          {"parameters", write(kernel.parameters)},
          {"expressions", write(kernel.expressions)},
          {"requirements", write(kernel.requirements)},
          {"workspaces", write(kernel.workspaces)},
          {"tensor_maps", write(kernel.tensorMaps)},
          {"fault_sites", write(kernel.faultSites)}};
}

std::string kernelopt::toJSON(const ProgramDescription &program) {
  Json json = {{"version", ProgramDescription::version},
               {"architecture", program.architecture},
               {"kernels", write(program.kernels)}};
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

private:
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

  bool read(const Json &json, SourceLocation &location) {
    return field(json, "file", location.file) &&
           field(json, "line", location.line) &&
           field(json, "column", location.column);
  }

  bool read(const Json &json, ArgumentDescription &argument) {
    if (!field(json, "name", argument.name) ||
        !field(json, "type", argument.type))
      return false;
    argument.isBuffer = json.contains("extents");
    if (!argument.isBuffer)
      return true;
    auto readMeasures = [&](const char *key, std::vector<int64_t> &measures) {
      return field(json, key, measures) &&
             expect(measures.size() == argument.extents.size() &&
                        std::ranges::all_of(
                            measures, [](int64_t m) { return m >= dynamic; }),
                    key);
    };
    return readMeasures("extents", argument.extents) &&
           (!json.contains("strides") ||
            readMeasures("strides", argument.strides.emplace())) &&
           field(json, "written", argument.written) &&
           field(json, "alignment", argument.alignment) &&
           expect(argument.alignment > 0 &&
                      std::has_single_bit(uint64_t(argument.alignment)),
                  "alignment");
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

  bool read(const Json &json, Requirement &requirement) {
    return field(json, "condition", requirement.condition) &&
           field(json, "message", requirement.message) &&
           field(json, "location", requirement.location) &&
           field(json, "optimistic", requirement.optimistic);
  }

  bool read(const Json &json, WorkspaceDescription &workspace) {
    return field(json, "name", workspace.name) &&
           field(json, "type", workspace.type) &&
           field(json, "extents", workspace.extents) &&
           field(json, "zeroed", workspace.zeroed);
  }

  bool read(const Json &json, TensorMapDescription &map) {
    return field(json, "argument", map.argument) &&
           field(json, "offset", map.offset) &&
           field(json, "extents", map.extents) &&
           field(json, "strides", map.strides) && field(json, "box", map.box) &&
           field(json, "element_bytes", map.elementBytes) &&
           field(json, "swizzle", map.swizzle) &&
           expect(!map.box.empty() &&
                      map.box.size() <= TensorMap::mostDimensions &&
                      map.extents.size() == map.box.size() &&
                      map.strides.size() == map.box.size(),
                  "box") &&
           expect(std::has_single_bit(map.elementBytes) &&
                      map.elementBytes <= 8,
                  "element_bytes");
  }

  bool read(const Json &json, FaultSite &site) {
    return field(json, "tag", site.tag) &&
           field(json, "message", site.message) &&
           field(json, "location", site.location) &&
           field(json, "guard", site.isGuard) &&
           field(json, "shape", site.shape) &&
           (!json.contains("selects") ||
            field(json, "selects", site.selects)) &&
           expect(
               std::ranges::all_of(site.shape, [](int64_t e) { return e > 0; }),
               "shape");
  }

  bool read(const Json &json, KernelDescription &kernel) {
    return field(json, "name", kernel.name) &&
           field(json, "entry", kernel.entry) &&
           field(json, "threads", kernel.threads) &&
           expect(kernel.threads >= 1 && kernel.threads <= 1024, "threads") &&
           field(json, "shared_bytes", kernel.sharedBytes) &&
           expect(std::in_range<uint32_t>(kernel.sharedBytes),
                  "shared_bytes") &&
           field(json, "may_alias", kernel.mayAlias) &&
           field(json, "prints", kernel.prints) &&
           (!json.contains("cooperative") ||
            field(json, "cooperative", kernel.cooperative)) &&
           (!json.contains("starts_early") ||
            field(json, "starts_early", kernel.startsEarly)) &&
           field(json, "arguments", kernel.arguments) &&
           field(json, "parameters", kernel.parameters) &&
           field(json, "expressions", kernel.expressions) &&
           field(json, "requirements", kernel.requirements) &&
           field(json, "workspaces", kernel.workspaces) &&
           (!json.contains("tensor_maps") ||
            field(json, "tensor_maps", kernel.tensorMaps)) &&
           field(json, "fault_sites", kernel.faultSites) &&
           expect(hasValidParameters(kernel), "parameters") &&
           expect(hasValidRows(kernel), "expressions");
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
                 case Kind::FaultRecord:
                   break;
                 }
                 return &parameter == &kernel.parameters.back();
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
      version != ProgramDescription::version)
    return refuse("has version " + std::to_string(version) +
                  ", and this runtime reads version " +
                  std::to_string(ProgramDescription::version) +
                  "; compile the kernel again");
  ProgramDescription program;
  if (!reader.culprit.empty() ||
      !reader.field(json, "architecture", program.architecture) ||
      !reader.field(json, "kernels", program.kernels))
    return refuse("has a missing or invalid '" + reader.culprit + "'");
  return program;
}
