//===- Device.cpp - The part of a launch that all devices share -----------===//

#include "kernel/Runtime/Device.h"

#include "kernel/Runtime/CheckMode.h"
#include "kernel/Runtime/Scratch.h"

using namespace kernelopt;

static uint64_t getParameter(const ParameterDescription &parameter,
                             std::span<const Argument> arguments,
                             const WorkspaceLayout &layout, Address workspace,
                             std::span<EncodedTensorMap> maps) {
  using Kind = ParameterDescription::Kind;
  switch (parameter.kind) {
  case Kind::Scalar:
    if (arguments[parameter.index].type == ElementType::I1)
      return arguments[parameter.index].bits & 1;
    [[fallthrough]];
  case Kind::Address:
    return arguments[parameter.index].bits;
  case Kind::Extent:
    return arguments[parameter.index].extents[parameter.dimension];
  case Kind::Stride:
    return arguments[parameter.index].strides[parameter.dimension];
  case Kind::Workspace:
    return workspace + layout.offsets[parameter.index];
  case Kind::TensorMap:
    return reinterpret_cast<uintptr_t>(&maps[parameter.index]);
  case Kind::FaultRecord:
  case Kind::Cells:
  case Kind::Marks:
  case Kind::Gaps:
  case Kind::Clocks:
    break;
  }
  return 0;
}

static Status checkSuppliedWorkspace(const KernelDescription &kernel,
                                     const LaunchOptions &options,
                                     int64_t bytes,
                                     std::span<const Argument> arguments) {
  auto refuse = [&](const std::string &why) {
    return makeError(ErrorKind::Launch, "cannot launch '" + kernel.name +
                                            "': the workspace " + why);
  };
  if (options.workspaceBytes < bytes)
    return refuse("must have " + std::to_string(bytes) + " bytes, not " +
                  std::to_string(options.workspaceBytes));
  if (options.workspace % workspaceAlignment != 0)
    return refuse("must be aligned to " + std::to_string(workspaceAlignment) +
                  " bytes");
  const int64_t stride = 1;
  Argument memory = {
      ElementType::I8, true, options.workspace, {&bytes, 1}, {&stride, 1}};
  for (size_t number = 0; number < arguments.size(); ++number)
    if (arguments[number].isBuffer && spansOverlap(memory, arguments[number]))
      return refuse("overlaps argument '" + kernel.arguments[number].name +
                    "'");
  return {};
}

Status Device::encode(const TensorMap &map, EncodedTensorMap &encoded) {
  static_assert(sizeof map <= sizeof encoded);
  new (encoded.bytes.data()) TensorMap(map);
  return {};
}

static Status encodeMaps(const KernelDescription &kernel, const Grid &grid,
                         std::span<const Argument> arguments, Device &device,
                         std::span<EncodedTensorMap> maps) {
  Scratch<SignedBits, 256> rows(kernel.expressions.size());
  evaluate(kernel.expressions, grid, arguments, rows);
  for (size_t number = 0; number < maps.size(); ++number)
    if (Status status = device.encode(
            makeTensorMap(kernel.tensorMaps[number], arguments, rows),
            maps[number]);
        status.failed())
      return status;
  return {};
}

/// Calls `use` with the address of `bytes` that last until its work has ended.
template <typename Use>
static Status withMemory(Device &device, int64_t bytes, Stream stream,
                         Use use) {
  if (bytes == 0)
    return use(0);
  Result<Address> memory = device.allocate(bytes, stream);
  if (memory.failed()) {
    memory.getError().kind = ErrorKind::Launch;
    return std::move(memory.getError());
  }
  Status ran = use(*memory);
  Status released = device.release(*memory, stream);
  return ran.failed() ? std::move(ran) : std::move(released);
}

Status Kernel::launch(const Grid &grid, std::span<const Argument> arguments,
                      const LaunchOptions &options) {
  Result<WorkspaceLayout> layout =
      checkLaunch(description, grid, arguments, &accepted);
  if (layout.failed())
    return std::move(layout.getError());
  if (isEmpty(grid))
    return {};

  Scratch<EncodedTensorMap, 8> maps(description.tensorMaps.size());
  if (!maps.empty())
    if (Status status = encodeMaps(description, grid, arguments, device, maps);
        status.failed())
      return status;

  auto runIn = [&](Address workspace) -> Status {
    if (layout->zeroedBytes > 0)
      if (Status status =
              device.zero(workspace, layout->zeroedBytes, options.stream);
          status.failed())
        return status;
    Scratch<uint64_t> parameters(description.parameters.size());
    for (size_t position = 0; position < parameters.size(); ++position)
      parameters[position] = getParameter(description.parameters[position],
                                          arguments, *layout, workspace, maps);
    if (!description.check)
      return run(grid, parameters, options.stream);

    Result<ShadowLayout> shadow = ShadowLayout::make(
        description, grid, arguments, options.checks, *layout, workspace);
    if (shadow.failed())
      return std::move(shadow.getError());
    int64_t bytes = shadow->getBytes();
    return withMemory(device, bytes, options.stream, [&](Address memory) {
      shadow->pass(description, memory, parameters);
      Status status =
          bytes ? device.zero(memory, bytes, options.stream) : Status();
      return status.failed() ? std::move(status)
                             : run(grid, parameters, options.stream);
    });
  };

  if (layout->bytes == 0 || !options.workspace)
    return withMemory(device, layout->bytes, options.stream, runIn);
  Status status =
      checkSuppliedWorkspace(description, options, layout->bytes, arguments);
  return status.failed() ? std::move(status) : runIn(options.workspace);
}
