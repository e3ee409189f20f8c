//===- CheckMode.cpp - Launching a kernel that checks its own accesses ----===//

#include "kernel/Runtime/CheckMode.h"

#include <algorithm>
#include <numeric>

using namespace kernelopt;
using Kind = ParameterDescription::Kind;

static Error refuse(const KernelDescription &kernel, const std::string &why) {
  return makeError(ErrorKind::Launch,
                   "cannot launch '" + kernel.name + "' in check mode: " + why);
}

uint64_t ShadowLayout::reserve(uint64_t count, uint64_t each) {
  // No device has so much, and so its allocation is what fails.
  constexpr int64_t most = int64_t(1) << 60;
  Bits wanted = Bits(count) * each + workspaceAlignment - 1;
  wanted -= wanted % workspaceAlignment;
  return std::exchange(bytes, int64_t(std::min<Bits>(bytes + wanted, most)));
}

/// Buffers that overlap share their cells.
Status ShadowLayout::placeCells(const KernelDescription &kernel) {
  const std::vector<CheckedBuffer> &described = kernel.check->buffers;
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t number) {
    return !described[number].cellBytes ||
           buffers[number].begin == buffers[number].end;
  });
  std::ranges::sort(order, {}, [&](size_t i) { return buffers[i].begin; });
  for (size_t first = 0, last = 0; first < order.size(); first = last) {
    const CheckedBuffer &form = described[order[first]];
    Address begin = buffers[order[first]].begin, end = begin + 1;
    for (; last < order.size() && buffers[order[last]].begin < end; ++last) {
      if (described[order[last]].granule != form.granule ||
          described[order[last]].cellBytes != form.cellBytes)
        return refuse(kernel, "arguments overlap that were said not to");
      end = std::max(end, buffers[order[last]].end);
    }
    uint64_t lowest = begin / form.granule;
    uint64_t offset =
        reserve((end - 1) / form.granule - lowest + 1, form.cellBytes);
    for (size_t member = first; member < last; ++member)
      buffers[order[member]].cells = offset - lowest * form.cellBytes;
  }
  return {};
}

Result<ShadowLayout> ShadowLayout::make(const KernelDescription &kernel,
                                        const Grid &grid,
                                        std::span<const Argument> arguments,
                                        std::span<const ArgumentCheck> checks,
                                        const WorkspaceLayout &layout,
                                        Address workspace) {
  ShadowLayout shadow;
  if (std::ranges::count(kernel.parameters, Kind::Clocks,
                         &ParameterDescription::kind))
    shadow.reserve(clocks::lockBytes / clocks::bytes + clocks::locations +
                       uint64_t(grid[0] * grid[1] * grid[2]),
                   clocks::bytes);
  for (const CheckedBuffer &described : kernel.check->buffers) {
    Buffer &buffer = shadow.buffers.emplace_back();
    if (described.isWorkspace) {
      int64_t offset = layout.offsets[described.index], end = layout.bytes;
      for (int64_t other : layout.offsets)
        end = other > offset ? std::min(end, other) : end;
      buffer.begin = workspace + offset;
      buffer.end = workspace + end;
      if (!kernel.workspaces[described.index].zeroed)
        buffer.marks = shadow.reserve(end - offset, 1);
      continue;
    }
    const Argument &argument = arguments[described.index];
    buffer.begin = argument.bits;
    buffer.end = argument.bits + getSpan(argument).value_or(0) *
                                     kernelopt::getBytes(argument.type);
    if (!checks.empty())
      buffer.given = checks[described.index];
    const std::string &name = kernel.arguments[described.index].name;
    if (buffer.given.marks ? (buffer.given.marks - buffer.begin) % 16 != 0
                           : described.loadsMarks && buffer.begin != buffer.end)
      return refuse(kernel,
                    "'" + name + "' needs marks that are aligned as it is");
  }
  for (const ParameterDescription &parameter : kernel.parameters)
    if (parameter.kind == Kind::Gaps &&
        shadow.buffers[parameter.index].given.gaps[parameter.dimension] <= 0)
      return refuse(kernel, "an argument lacks gaps that it was said to have");
  if (Status status = shadow.placeCells(kernel); status.failed())
    return std::move(status.getError());
  return shadow;
}

void ShadowLayout::pass(const KernelDescription &kernel, Address shadow,
                        std::span<uint64_t> parameters) const {
  for (size_t position = 0; position < parameters.size(); ++position) {
    auto [kind, index, dimension] = kernel.parameters[position];
    if (kind == Kind::Clocks) {
      parameters[position] = shadow;
    } else if (kind == Kind::Cells) {
      parameters[position] = shadow + buffers[index].cells;
    } else if (kind == Kind::Gaps) {
      parameters[position] = buffers[index].given.gaps[dimension];
    } else if (kind == Kind::Marks) {
      Address marks = kernel.check->buffers[index].isWorkspace
                          ? shadow + buffers[index].marks
                          : buffers[index].given.marks;
      parameters[position] = marks ? marks - buffers[index].begin : 0;
    }
  }
}

//===----------------------------------------------------------------------===//
// Faults
//===----------------------------------------------------------------------===//

static std::string nameBlock(std::optional<std::array<uint32_t, 3>> block) {
  if (!block)
    return "another block";
  auto [x, y, z] = *block;
  return "block (" + std::to_string(x) + ", " + std::to_string(y) + ", " +
         std::to_string(z) + ")";
}

static void addNote(Error &error, const SourceLocation &location,
                    const std::string &note) {
  error.message += "\n" + location.getPrefix() + "note: " + note;
}

Error kernelopt::describeRace(const std::string &kernel, const Racer &later,
                              const Racer &earlier, int64_t offset,
                              std::string_view severity) {
  Error error = {ErrorKind::Fault,
                 later.location.getPrefix() + std::string(severity) + ": " +
                     nameBlock(later.block) + " of kernel '" + kernel + "' " +
                     later.action + " at byte " + std::to_string(offset) +
                     ", and nothing orders that with an access by " +
                     nameBlock(earlier.block) + " [race]",
                 "race", later.location, later.block.value_or(Error().block)};
  if (!earlier.action.empty())
    addNote(error, earlier.location,
            nameBlock(earlier.block) + " " + earlier.action + " here");
  addNote(error, {},
          "give each block its own elements, update them with atomics, or "
          "put a release and an acquire between the two");
  return error;
}

/// The record of a race has the other block in `extent`, and its site in
/// `cause`. That of a use has the number of a load in `index`.
Error kernelopt::decodeCheckFault(const KernelDescription &kernel,
                                  const FaultRecord &record) {
  const FaultSite &site = kernel.faultSites[record.site];
  if (site.tag == "race") {
    Racer earlier;
    if (auto packed = uint64_t(record.extent); record.extent != -1)
      earlier.block = {uint32_t(packed), uint16_t(packed >> 32),
                       uint16_t(packed >> 48)};
    if (record.cause < kernel.faultSites.size()) {
      earlier.action = kernel.faultSites[record.cause].message;
      earlier.location = kernel.faultSites[record.cause].location;
    }
    return describeRace(kernel.name,
                        {record.block, site.message, site.location}, earlier,
                        record.index);
  }

  const std::vector<FaultSite> &loads = kernel.check->loads;
  const FaultSite *load =
      site.isGuard && uint64_t(record.index) - 1 < loads.size()
          ? &loads[record.index - 1]
          : nullptr;
  std::string text =
      site.isGuard
          ? site.message + " depends on an element " +
                (load ? "of " + load->message + " " : "") +
                "that nothing has written"
          : "the kernel " + site.message + " at byte " +
                std::to_string(record.index) +
                (site.tag == "out-of-bounds"
                     ? ", which lies in a gap between that view's elements"
                     : ", which nothing has written");
  Error error = makeError(ErrorKind::Fault, text, site.location, site.tag);
  error.block = record.block;
  addNote(error, site.location,
          "in " + nameBlock(record.block) + " of kernel '" + kernel.name + "'");
  if (load)
    addNote(error, load->location, "that element is loaded here");
  if (site.tag == "out-of-bounds")
    addNote(error, {}, "index the view by its strides, or pass a packed copy");
  return error;
}
