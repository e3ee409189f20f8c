//===- Runtime.cpp - Loading and launching kernels from C -----------------===//

#include "Handles.h"

#include "kernel/Runtime/Cuda.h"
#include "kernel/Runtime/Interrupt.h"
#include "kernel/Runtime/LaunchChecks.h"
#include "kernel/Runtime/Scratch.h"

using namespace kernelopt;

static_assert(int(ErrorKind::Interrupted) == KernelErrorInterrupted &&
              int(ElementType::F8E5M2) == KernelF8E5M2);

namespace {
/// An error together with the strings that it points at.
struct OwnedError : KernelError {
  Error error;
};
} // namespace

[[gnu::cold]] static KernelError *toC(Error &error) {
  auto *owned = new OwnedError{{}, std::move(error)};
  const Error &kept = owned->error;
  static_cast<KernelError &>(*owned) = {
      KernelErrorKind(kept.kind),
      kept.message.c_str(),
      kept.tag.c_str(),
      wrap(kept.location),
      {kept.block[0], kept.block[1], kept.block[2]}};
  return owned;
}

static KernelError *toC(const Status &status) {
  return status.failed() ? toC(status.getError()) : nullptr;
}

[[gnu::cold]] static KernelError *refuseNull(const char *name) {
  return toC(
      makeError(ErrorKind::Input, std::string("'") + name + "' is null"));
}

/// An error that names the first of these parameters that is null, if one is.
static KernelError *findNull(
    std::initializer_list<std::pair<const void *, const char *>> parameters) {
  for (auto [pointer, name] : parameters)
    if (!pointer)
      return refuseNull(name);
  return nullptr;
}

static CudaDevice *asGpu(Device *device) {
  return dynamic_cast<CudaDevice *>(device);
}

/// Calls `use` with the grid, the arguments and the options of a launch.
template <typename Use>
static KernelError *withLaunch(KernelFunction *function,
                               const KernelLaunch *given, size_t launchSize,
                               size_t argumentSize, Use use) {
  if (KernelError *error =
          findNull({{function, "function"}, {given, "launch"}}))
    return error;
  Result<KernelLaunch> launch = readSized(given, launchSize, "launch");
  if (launch.failed())
    return toC(launch.getError());
  // The driver takes 32 KiB of parameters.
  constexpr size_t mostArguments = 1 << 15;
  if (launch->argumentCount > (launch->arguments ? mostArguments : 0))
    return toC(
        makeError(ErrorKind::Launch, "the launch has no array of " +
                                         std::to_string(launch->argumentCount) +
                                         " arguments"));
  Scratch<Argument> arguments(launch->argumentCount);
  for (size_t number = 0; number < arguments.size(); ++number) {
    Result<KernelArgument> read =
        readSized(reinterpret_cast<const KernelArgument *>(
                      reinterpret_cast<const char *>(launch->arguments) +
                      number * argumentSize),
                  argumentSize, "arguments");
    if (read.failed())
      return toC(read.getError());
    const KernelArgument &argument = *read;
    size_t rank = std::max(argument.rank, 0);
    if (unsigned(argument.type) > KernelF8E5M2 ||
        argument.rank < KernelScalar ||
        (rank > 0 && (!argument.extents || !argument.strides)))
      return toC(
          makeError(ErrorKind::Launch,
                    "argument " + std::to_string(number) + " is malformed"));
    arguments[number] = {ElementType(argument.type),
                         argument.rank != KernelScalar,
                         argument.bits,
                         {argument.extents, rank},
                         {argument.strides, rank}};
  }
  std::vector<ArgumentCheck> checks;
  for (size_t number = 0; launch->checks && number < arguments.size(); ++number)
    checks.push_back({launch->checks[number].marks,
                      std::to_array(launch->checks[number].gaps)});
  return use(Grid{launch->grid[0], launch->grid[1], launch->grid[2]}, arguments,
             LaunchOptions{launch->stream, launch->workspace,
                           launch->workspaceBytes, checks});
}

const char *kernelGetVersion() { return KERNEL_VERSION; }

void kernelDestroyError(KernelError *error) {
  delete static_cast<OwnedError *>(error);
}

KernelInterruptCheck kernelSetInterruptCheck(KernelInterruptCheck check) {
  return setInterruptCheck(check);
}

KernelError *kernelGetCudaDevice(int ordinal, KernelDevice **device) {
  if (KernelError *error = findNull({{device, "device"}}))
    return error;
  Result<CudaDevice *> gpu = CudaDevice::get(ordinal);
  *device = gpu.failed() ? nullptr : wrap(*gpu);
  return gpu.failed() ? toC(gpu.getError()) : nullptr;
}

const char *kernelGetArchitecture(KernelDevice *device) {
  CudaDevice *gpu = asGpu(unwrap(device));
  return gpu ? gpu->getArchitecture() : nullptr;
}

int64_t kernelGetSharedBytes(KernelDevice *device) {
  CudaDevice *gpu = asGpu(unwrap(device));
  return gpu ? gpu->getSharedBytes() : 0;
}

KernelError *kernelSynchronize(KernelDevice *device) {
  if (KernelError *error = findNull({{device, "device"}}))
    return error;
  return toC(unwrap(device)->synchronize());
}

KernelError *kernelWait(KernelDevice *device, KernelStream stream) {
  if (KernelError *error = findNull({{device, "device"}}))
    return error;
  CudaDevice *gpu = asGpu(unwrap(device));
  return gpu ? toC(gpu->wait(stream)) : nullptr;
}

KernelError *kernelTakeFault(KernelDevice *device, KernelStream stream) {
  if (KernelError *error = findNull({{device, "device"}}))
    return error;
  return toC(unwrap(device)->takeFault(stream));
}

KernelError *kernelAllocate(KernelDevice *device, size_t bytes,
                            KernelStream stream, uint64_t *address) {
  if (KernelError *error = findNull({{device, "device"}, {address, "address"}}))
    return error;
  *address = 0;
  if (bytes == 0)
    return nullptr;
  Result<Address> allocated = unwrap(device)->allocate(
      int64_t(std::min<size_t>(bytes, INT64_MAX)), stream);
  if (allocated.failed())
    return toC(allocated.getError());
  *address = *allocated;
  return nullptr;
}

KernelError *kernelRelease(KernelDevice *device, uint64_t address,
                           KernelStream stream) {
  if (KernelError *error = findNull({{device, "device"}}))
    return error;
  return address ? toC(unwrap(device)->release(address, stream)) : nullptr;
}

KernelError *kernelUpload(KernelDevice *device, uint64_t to, const void *from,
                          size_t bytes, KernelStream stream) {
  if (bytes == 0)
    return nullptr;
  if (KernelError *error = findNull({{device, "device"},
                                     {reinterpret_cast<void *>(to), "to"},
                                     {from, "from"}}))
    return error;
  return toC(unwrap(device)->upload(to, from, int64_t(bytes), stream));
}

KernelError *kernelDownload(KernelDevice *device, void *to, uint64_t from,
                            size_t bytes, KernelStream stream) {
  if (bytes == 0)
    return nullptr;
  if (KernelError *error = findNull({{device, "device"},
                                     {to, "to"},
                                     {reinterpret_cast<void *>(from), "from"}}))
    return error;
  return toC(unwrap(device)->download(to, from, int64_t(bytes), stream));
}

KernelError *kernelLoad(KernelDevice *device, const char *code, size_t codeSize,
                        const char *description, const char *name,
                        KernelFunction **function) {
  if (function)
    *function = nullptr;
  if (KernelError *error = findNull(
          {{device, "device"}, {code, "code"}, {function, "function"}}))
    return error;
  std::string_view text(code, codeSize);
  if (isGpuCode(text) && !asGpu(unwrap(device)))
    return toC(makeError(
        ErrorKind::Input,
        "the simulator cannot run PTX or a cubin; compile with forSimulator"));
  Result<ProgramDescription> program =
      description ? parseDescription(description) : extractDescription(text);
  if (program.failed())
    return toC(program.getError());
  Result<const KernelDescription *> kernel = program->find(name ? name : "");
  if (kernel.failed())
    return toC(kernel.getError());
  Result<std::unique_ptr<Kernel>> loaded = unwrap(device)->load(**kernel, text);
  if (loaded.failed())
    return toC(loaded.getError());
  *function = wrap(loaded->release());
  return nullptr;
}

void kernelUnload(KernelFunction *function) { delete unwrap(function); }

KernelError *kernelGetUsage(KernelFunction *function, int *registers,
                            int *localBytes) {
  if (KernelError *error = findNull({{function, "function"},
                                     {registers, "registers"},
                                     {localBytes, "localBytes"}}))
    return error;
  CudaDevice *gpu = asGpu(&unwrap(function)->getDevice());
  if (!gpu)
    return toC(makeError(ErrorKind::Device, "the simulator has no registers"));
  Result<CudaDevice::Usage> usage = gpu->getUsage(*unwrap(function));
  if (usage.failed())
    return toC(usage.getError());
  *registers = usage->registers;
  *localBytes = usage->localBytes;
  return nullptr;
}

KernelError *kernelLaunchSized(KernelFunction *function,
                               const KernelLaunch *launch, size_t launchSize,
                               size_t argumentSize) {
  return withLaunch(function, launch, launchSize, argumentSize,
                    [&](const Grid &grid, std::span<const Argument> arguments,
                        const LaunchOptions &options) {
                      return toC(
                          unwrap(function)->launch(grid, arguments, options));
                    });
}

KernelError *kernelTakeWarning(KernelFunction *function) {
  if (KernelError *error = findNull({{function, "function"}}))
    return error;
  return toC(unwrap(function)->takeWarning());
}

KernelError *kernelGetWorkspaceBytesSized(KernelFunction *function,
                                          const KernelLaunch *launch,
                                          int64_t *bytes, size_t launchSize,
                                          size_t argumentSize) {
  if (KernelError *error = findNull({{bytes, "bytes"}}))
    return error;
  return withLaunch(function, launch, launchSize, argumentSize,
                    [&](const Grid &grid, std::span<const Argument> arguments,
                        const LaunchOptions &options) {
                      Result<WorkspaceLayout> layout = checkLaunch(
                          unwrap(function)->getDescription(), grid, arguments);
                      *bytes = layout.failed() ? 0 : layout->bytes;
                      return layout.failed() ? toC(layout.getError()) : nullptr;
                    });
}

KernelError *kernelMeasureSized(KernelFunction *function,
                                const KernelLaunch *launch, double *seconds,
                                size_t launchSize, size_t argumentSize) {
  if (KernelError *error =
          findNull({{function, "function"}, {seconds, "seconds"}}))
    return error;
  CudaDevice *gpu = asGpu(&unwrap(function)->getDevice());
  if (!gpu)
    return toC(makeError(ErrorKind::Device,
                         "the simulator's time says nothing about a GPU's"));
  return withLaunch(function, launch, launchSize, argumentSize,
                    [&](const Grid &grid, std::span<const Argument> arguments,
                        const LaunchOptions &options) {
                      Result<double> time = gpu->measure(
                          *unwrap(function), grid, arguments, options.stream);
                      *seconds = time.failed() ? 0 : *time;
                      return time.failed() ? toC(time.getError()) : nullptr;
                    });
}

// The entry points of 0.1, with the sizes that its structs have.
constexpr size_t firstLaunchSize = 64, firstArgumentSize = 32;

KernelError *(kernelLaunch)(KernelFunction * function,
                            const KernelLaunch *launch) {
  return kernelLaunchSized(function, launch, firstLaunchSize,
                           firstArgumentSize);
}

KernelError *(kernelGetWorkspaceBytes)(KernelFunction * function,
                                       const KernelLaunch *launch,
                                       int64_t *bytes) {
  return kernelGetWorkspaceBytesSized(function, launch, bytes, firstLaunchSize,
                                      firstArgumentSize);
}

KernelError *(kernelMeasure)(KernelFunction * function,
                             const KernelLaunch *launch, double *seconds) {
  return kernelMeasureSized(function, launch, seconds, firstLaunchSize,
                            firstArgumentSize);
}
