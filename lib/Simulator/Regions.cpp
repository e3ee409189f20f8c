//===- Regions.cpp - The global memory that a launch may touch ------------===//

#include "Regions.h"

#include <algorithm>

using namespace kernelopt;
using namespace kernelopt::sim;

using Kind = ParameterDescription::Kind;

namespace {

/// A launch's arguments, recovered from its parameters.
struct Arguments {
  Arguments(const KernelDescription &kernel,
            std::span<const uint64_t> parameters) {
    for (const ArgumentDescription &argument : kernel.arguments) {
      values.push_back({argument.type, argument.isBuffer});
      extents.push_back(argument.extents);
      strides.push_back(argument.strides.value_or(argument.extents));
    }
    for (size_t position = 0; position < parameters.size(); ++position) {
      auto [kind, index, dimension] = kernel.parameters[position];
      auto measure = static_cast<int64_t>(parameters[position]);
      if (kind == Kind::Scalar || kind == Kind::Address)
        values[index].bits = parameters[position];
      else if (kind == Kind::Extent)
        extents[index][dimension] = measure;
      else if (kind == Kind::Stride)
        strides[index][dimension] = measure;
    }
    for (size_t index = 0; index < values.size(); ++index) {
      if (!kernel.arguments[index].strides)
        makeRowMajor(extents[index], strides[index]);
      values[index].extents = extents[index];
      values[index].strides = strides[index];
    }
  }

  /// The product wraps only for an empty buffer, whose strides do not matter.
  static void makeRowMajor(std::span<const int64_t> extents,
                           std::span<int64_t> strides) {
    uint64_t stride = 1;
    for (size_t dimension = extents.size(); dimension-- > 0;) {
      strides[dimension] = static_cast<int64_t>(stride);
      stride *= extents[dimension];
    }
  }

  std::vector<Argument> values;
  std::vector<std::vector<int64_t>> extents, strides;
};

} // namespace

Regions::Regions(const KernelDescription &kernel, const Grid &grid,
                 std::span<const uint64_t> parameters,
                 std::span<const std::span<const std::byte>> tables) {
  Arguments arguments(kernel, parameters);
  std::vector<SignedBits> rows(kernel.expressions.size());
  evaluate(kernel.expressions, grid, arguments.values, rows);
  for (size_t position = 0; position < parameters.size(); ++position) {
    uint32_t index = kernel.parameters[position].index;
    if (kernel.parameters[position].kind == Kind::Address) {
      const Argument &buffer = arguments.values[index];
      add(buffer.bits, getSpan(buffer).value_or(0) * getBytes(buffer.type),
          kernel.arguments[index].written);
    } else if (kernel.parameters[position].kind == Kind::Workspace) {
      const WorkspaceDescription &workspace = kernel.workspaces[index];
      Bits bytes = getBytes(workspace.type);
      for (uint32_t row : workspace.extents)
        bytes *= rows[row];
      add(parameters[position], static_cast<int64_t>(bytes), /*writable=*/true);
    }
  }
  for (std::span<const std::byte> table : tables)
    add(reinterpret_cast<Address>(table.data()), std::ssize(table),
        /*writable=*/false);
  mergeOverlaps();
}

void Regions::add(Address begin, int64_t bytes, bool writable) {
  if (bytes > 0)
    regions.push_back({begin, begin + bytes, writable});
}

void Regions::mergeOverlaps() {
  std::ranges::sort(regions, {}, &Region::begin);
  std::vector<Region> merged;
  for (const Region &region : regions) {
    if (merged.empty() || merged.back().end <= region.begin) {
      merged.push_back(region);
      continue;
    }
    merged.back().end = std::max(merged.back().end, region.end);
    merged.back().writable |= region.writable;
  }
  regions = std::move(merged);
}

Region *Regions::find(Address address) {
  auto next = std::ranges::upper_bound(regions, address, {}, &Region::end);
  return next != regions.end() && next->begin <= address ? &*next : nullptr;
}

std::vector<std::byte> Regions::save() const {
  std::vector<std::byte> saved;
  for (const Region &region : regions)
    if (region.writable)
      saved.insert(saved.end(), reinterpret_cast<std::byte *>(region.begin),
                   reinterpret_cast<std::byte *>(region.end));
  return saved;
}

void Regions::restore(std::span<const std::byte> saved) const {
  for (const Region &region : regions) {
    if (!region.writable)
      continue;
    std::ranges::copy(saved.first(region.end - region.begin),
                      reinterpret_cast<std::byte *>(region.begin));
    saved = saved.subspan(region.end - region.begin);
  }
}
