//===- LaunchChecks.cpp - What every launch must satisfy ------------------===//
//
// These run at every launch, so a check that passes builds no string.
//
//===----------------------------------------------------------------------===//

#include "kernel/Runtime/LaunchChecks.h"

#include "kernel/Runtime/Scratch.h"

#include <algorithm>

using namespace kernelopt;
using std::to_string;

static std::string spell(std::span<const int64_t> measures) {
  std::string text;
  for (int64_t measure : measures)
    text += (text.empty() ? "" : ", ") +
            (measure == dynamic ? "?" : to_string(measure));
  return "[" + text + "]";
}

/// As `spell`, for what a launch gives, where -1 is only a number.
static std::string spellGiven(std::span<const int64_t> measures) {
  std::string text;
  for (int64_t measure : measures)
    text += (text.empty() ? "" : ", ") + to_string(measure);
  return "[" + text + "]";
}

/// No two elements share an address if each dimension steps over everything
/// that the dimensions of smaller stride reach. Layouts that interleave their
/// dimensions count as overlapping.
static bool mayOverlapItself(const Argument &buffer) {
  size_t rank = buffer.extents.size();
  for (size_t outer = 0; outer < rank; ++outer) {
    int64_t reach = 0;
    for (size_t inner = 0; inner < rank; ++inner)
      if (inner != outer && buffer.strides[inner] <= buffer.strides[outer])
        reach += (buffer.extents[inner] - 1) * buffer.strides[inner];
    if (buffer.extents[outer] > 1 && buffer.strides[outer] <= reach)
      return true;
  }
  return false;
}

/// The stride of a dimension of one element is never used, so it may be
/// anything.
static bool hasStrides(const ArgumentDescription &wanted,
                       const Argument &given) {
  uint64_t rowMajor = 1;
  for (size_t dimension = given.extents.size(); dimension-- > 0;) {
    int64_t stride =
        wanted.strides ? (*wanted.strides)[dimension] : int64_t(rowMajor);
    bool isFree =
        given.extents[dimension] == 1 || (wanted.strides && stride == dynamic);
    if (!isFree && given.strides[dimension] != stride)
      return false;
    rowMajor *= given.extents[dimension];
  }
  return true;
}

static std::string spellLayout(const Argument &given) {
  return "shape " + spellGiven(given.extents) + " and strides " +
         spellGiven(given.strides);
}

/// What is wrong with a buffer's extents and strides, as the end of a sentence;
/// empty if nothing is.
static std::string findViolation(const ArgumentDescription &wanted,
                                 const Argument &given) {
  size_t rank = given.extents.size();
  if (rank != wanted.extents.size())
    return "must have rank " + to_string(wanted.extents.size()) +
           ", but has shape " + spellGiven(given.extents);
  if (given.strides.size() != rank)
    return "must have one stride for each extent";
  for (size_t dimension = 0; dimension < rank; ++dimension) {
    int64_t extent = given.extents[dimension];
    if (extent < 0 || (wanted.extents[dimension] != dynamic &&
                       wanted.extents[dimension] != extent))
      return "must have shape " + spell(wanted.extents) + ", not " +
             spellGiven(given.extents);
    if (given.strides[dimension] < 0)
      return "has a negative stride in " + spellGiven(given.strides) +
             "; pass a copy";
  }

  std::optional<int64_t> span = getSpan(given);
  if (!span)
    return "does not fit in memory, with " + spellLayout(given);
  if (*span == 0)
    return "";
  if (!hasStrides(wanted, given))
    return (wanted.strides ? "must have strides " + spell(*wanted.strides)
                           : "must be row-major") +
           ", but has " + spellLayout(given);
  if (wanted.written && mayOverlapItself(given))
    return "is written, so may not overlap itself, but has " +
           spellLayout(given);
  return "";
}

bool kernelopt::spansOverlap(const Argument &first, const Argument &second) {
  auto getEnd = [](const Argument &buffer) {
    return buffer.bits + getSpan(buffer).value_or(0) * getBytes(buffer.type);
  };
  return std::max(first.bits, second.bits) <
         std::min(getEnd(first), getEnd(second));
}

/// Whether equal indices, and no others, name the same element of both. One of
/// them is written, and so does not overlap itself.
static bool coincide(const Argument &first, const Argument &second) {
  bool isFlat = first.strides.size() == 1 && first.strides[0] == 1;
  return first.bits == second.bits &&
         getBytes(first.type) == getBytes(second.type) &&
         std::ranges::equal(first.strides, second.strides) &&
         (isFlat || std::ranges::equal(first.extents, second.extents));
}

namespace {
class LaunchChecker {
public:
  LaunchChecker(const KernelDescription &kernel, const Grid &grid,
                std::span<const Argument> arguments)
      : kernel(kernel), grid(grid), arguments(arguments),
        ends(arguments.size()), values(kernel.expressions.size()) {}

  Result<WorkspaceLayout> check(AcceptedValues *accepted) {
    // Workspaces need the expressions' values on every launch.
    bool remembers = accepted && kernel.workspaces.empty();
    bool isKnown = remembers && accepted->matches(grid, arguments);
    if (!isKnown) {
      if (Status status = checkGrid(); status.failed())
        return std::move(status.getError());
      if (Status status = checkArguments(); status.failed())
        return std::move(status.getError());
    }
    if (Status status = checkAddresses(); status.failed())
      return std::move(status.getError());
    if (Status status = checkOverlaps(); status.failed())
      return std::move(status.getError());
    // Where no block runs, nothing relies on a require.
    if (isKnown || isEmpty(grid))
      return WorkspaceLayout();
    evaluate(kernel.expressions, grid, arguments, values);
    if (Status status = checkRequirements(); status.failed())
      return std::move(status.getError());
    if (remembers)
      accepted->remember(grid, arguments);
    return layOutWorkspaces();
  }

private:
  [[gnu::cold]] Error refuse(const std::string &why,
                             const SourceLocation &location = {}) const {
    return makeError(ErrorKind::Launch,
                     "cannot launch '" + kernel.name + "': " + why, location);
  }

  [[gnu::cold]] std::string name(size_t argument) const {
    return "argument " + to_string(argument) + " ('" +
           kernel.arguments[argument].name + "')";
  }

  Status checkGrid() const {
    constexpr Grid limits = {0x7fffffff, 65535, 65535};
    for (size_t axis = 0; axis < grid.size(); ++axis)
      if (grid[axis] < 0 || grid[axis] > limits[axis])
        return refuse("the grid has " + to_string(grid[axis]) +
                      " blocks along " + "xyz"[axis] + ", and may have 0 to " +
                      to_string(limits[axis]));
    return {};
  }

  Status checkArguments() const {
    if (arguments.size() != kernel.arguments.size())
      return refuse("it takes " + to_string(kernel.arguments.size()) +
                    " argument(s), not " + to_string(arguments.size()));
    auto describe = [](const auto &argument) {
      return (argument.isBuffer ? "a buffer of " : "a scalar ") +
             std::string(getSpelling(argument.type));
    };
    for (size_t number = 0; number < arguments.size(); ++number) {
      const ArgumentDescription &wanted = kernel.arguments[number];
      const Argument &given = arguments[number];
      if (wanted.isBuffer != given.isBuffer || wanted.type != given.type)
        return refuse(name(number) + " must be " + describe(wanted) + ", not " +
                      describe(given));
      if (!given.isBuffer)
        continue;
      if (std::string violation = findViolation(wanted, given);
          !violation.empty())
        return refuse(name(number) + " " + violation);
    }
    return {};
  }

  /// Also finds where each buffer ends.
  Status checkAddresses() {
    for (size_t number = 0; number < arguments.size(); ++number) {
      const Argument &given = arguments[number];
      int64_t span = given.isBuffer ? getSpan(given).value_or(0) : 0;
      ends[number] = given.bits;
      if (span == 0)
        continue;
      int64_t bytes = getBytes(given.type);
      if (__builtin_add_overflow(given.bits, Address(span * bytes),
                                 &ends[number]))
        return refuse(name(number) + " does not fit in memory, with " +
                      spellLayout(given));
      if (given.bits == 0)
        return refuse(name(number) + " is a null pointer, but is not empty");
      auto alignment =
          Address(std::max(kernel.arguments[number].alignment, bytes));
      if (Address excess = given.bits & (alignment - 1))
        return refuse(name(number) + " must be aligned to " +
                      to_string(alignment) + " bytes, but its address is " +
                      to_string(excess) + " past a multiple of that");
    }
    return {};
  }

  Status checkOverlaps() const {
    auto mayOverlap = [&](size_t number) {
      return kernel.mayAlias && !kernel.arguments[number].isApart;
    };
    for (size_t written = 0; written < arguments.size(); ++written) {
      if (!kernel.arguments[written].written)
        continue;
      for (size_t other = 0; other < arguments.size(); ++other) {
        if (other == written ||
            std::max(arguments[written].bits, arguments[other].bits) >=
                std::min(ends[written], ends[other]))
          continue;
        if (!mayOverlap(written) || !mayOverlap(other))
          return refuse(name(written) + " is written and overlaps " +
                        name(other) +
                        "; mark the kernel may_alias, or pass a copy");
        if (kernel.onlyInPlace &&
            !coincide(arguments[written], arguments[other]))
          return refuse(name(written) + " is written and overlaps " +
                        name(other) +
                        " without being the same tensor, so blocks could race; "
                        "pass a copy [race]");
      }
    }
    return {};
  }

  /// "n = 5, x.shape[0] = 3": the launch values that a row depends on.
  std::string describeInputs(uint32_t result) const {
    std::vector<bool> isUsed(result + 1);
    isUsed[result] = true;
    std::vector<std::string> inputs;
    for (size_t number = result + 1; number-- > 0;) {
      const Expression &row = kernel.expressions[number];
      if (!isUsed[number] || row.opcode == Opcode::Constant)
        continue;
      if (usesRows(row.opcode)) {
        for (unsigned operand = 0; operand < getOperandCount(row.opcode);
             ++operand)
          isUsed[row.operands[operand]] = true;
      } else if (std::string input = describeInput(number);
                 std::ranges::find(inputs, input) == inputs.end()) {
        inputs.push_back(input);
      }
    }
    std::string text;
    for (auto input = inputs.rbegin(); input != inputs.rend(); ++input)
      text += (text.empty() ? "" : ", ") + *input;
    return text;
  }

  std::string describeInput(size_t number) const {
    const Expression &row = kernel.expressions[number];
    uint32_t index = row.operands[0], dimension = row.operands[1];
    if (row.opcode == Opcode::NumPrograms)
      return std::string("grid.") + "xyz"[index] + " = " +
             to_string(grid[index]);
    const std::string &argument = kernel.arguments[index].name;
    if (row.opcode == Opcode::Extent)
      return argument + ".shape[" + to_string(dimension) +
             "] = " + to_string(arguments[index].extents[dimension]);
    if (row.opcode == Opcode::Stride)
      return argument + ".stride(" + to_string(dimension) +
             ") = " + to_string(arguments[index].strides[dimension]);
    if (row.width == 1)
      return argument + (values[number] ? " = true" : " = false");
    return argument + " = " + to_string(int64_t(values[number]));
  }

  Status checkRequirements() const {
    for (const Requirement &requirement : kernel.requirements) {
      if (values[requirement.condition])
        continue;
      if (requirement.optimistic)
        return Error{ErrorKind::NeedsGuards,
                     "error: this launch needs the guarded kernel"};
      Error error =
          refuse("a requirement does not hold: " + requirement.message,
                 requirement.location);
      if (std::string inputs = describeInputs(requirement.condition);
          !inputs.empty())
        error.message +=
            "\n" + requirement.location.getPrefix() + "note: here " + inputs;
      return error;
    }
    return {};
  }

  /// Nothing if an extent is negative or the size overflows.
  std::optional<int64_t> getSize(const WorkspaceDescription &workspace) const {
    int64_t bytes = getBytes(workspace.type);
    for (uint32_t row : workspace.extents) {
      SignedBits extent = values[row];
      if (extent < 0 || extent > INT64_MAX ||
          __builtin_mul_overflow(bytes, int64_t(extent), &bytes))
        return std::nullopt;
    }
    return bytes;
  }

  Result<WorkspaceLayout> layOutWorkspaces() const {
    WorkspaceLayout layout;
    layout.offsets.resize(kernel.workspaces.size());
    for (bool zeroed : {true, false}) {
      for (size_t number = 0; number < kernel.workspaces.size(); ++number) {
        const WorkspaceDescription &workspace = kernel.workspaces[number];
        if (workspace.zeroed != zeroed)
          continue;
        layout.offsets[number] = layout.bytes;
        std::optional<int64_t> bytes = getSize(workspace);
        if (!bytes ||
            __builtin_add_overflow(layout.bytes + (workspaceAlignment - 1),
                                   *bytes, &layout.bytes))
          return refuseWorkspace(workspace);
        layout.bytes -= layout.bytes % workspaceAlignment;
      }
      if (zeroed)
        layout.zeroedBytes = layout.bytes;
    }
    return layout;
  }

  Error refuseWorkspace(const WorkspaceDescription &workspace) const {
    std::vector<int64_t> extents;
    extents.reserve(workspace.extents.size());
    for (uint32_t row : workspace.extents)
      extents.push_back(int64_t(values[row]));
    return refuse("workspace '" + workspace.name + "' cannot have shape " +
                  spellGiven(extents));
  }

  const KernelDescription &kernel;
  const Grid &grid;
  std::span<const Argument> arguments;
  Scratch<Address> ends;
  Scratch<SignedBits, 256> values;
};
} // namespace

Result<WorkspaceLayout>
kernelopt::checkLaunch(const KernelDescription &kernel, const Grid &grid,
                       std::span<const Argument> arguments,
                       AcceptedValues *accepted) {
  return LaunchChecker(kernel, grid, arguments).check(accepted);
}
