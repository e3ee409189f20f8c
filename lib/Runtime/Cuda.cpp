//===- Cuda.cpp - NVIDIA GPUs ---------------------------------------------===//

#include "kernel/Runtime/Cuda.h"

#include "CudaDriver.h"
#include "FaultRecords.h"
#include "Measure.h"
#include "kernel/Runtime/Scratch.h"

#include <bit>
#include <map>

using namespace kernelopt;
using namespace kernelopt::cuda;

namespace {

/// Makes a context current while it lives.
class ContextScope {
public:
  ContextScope(const Driver &driver, Handle context) : driver(driver) {
    Handle current = nullptr;
    driver.cuCtxGetCurrent(&current);
    isPushed = current != context && driver.cuCtxPushCurrent(context) == 0;
  }
  ContextScope(const ContextScope &) = delete;
  ~ContextScope() {
    Handle popped = nullptr;
    if (isPushed)
      driver.cuCtxPopCurrent(&popped);
  }

private:
  const Driver &driver;
  bool isPushed;
};

/// Lets this thread set things up while a graph is being captured, which would
/// otherwise spoil the capture.
class RelaxedCapture {
public:
  explicit RelaxedCapture(const Driver &driver) : driver(driver) {
    driver.cuThreadExchangeStreamCaptureMode(&mode);
  }
  RelaxedCapture(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { driver.cuThreadExchangeStreamCaptureMode(&mode); }

private:
  const Driver &driver;
  int mode = captureModeRelaxed;
};

class Gpu final : public CudaDevice {
public:
  explicit Gpu(const Driver &driver) : driver(driver) {}

  Status open(int ordinal);
  ContextScope enter() const { return {driver, context}; }

  const char *getArchitecture() const override { return architecture; }
  Result<std::unique_ptr<Kernel>> load(const KernelDescription &kernel,
                                       std::string_view code) override;
  Result<Address> allocate(int64_t bytes, Stream stream) override;
  Status release(Address address, Stream stream) override;
  Status zero(Address address, int64_t bytes, Stream stream) override;
  Status upload(Address to, const void *from, int64_t bytes,
                Stream stream) override;
  Status download(void *to, Address from, int64_t bytes,
                  Stream stream) override;
  Status encode(const TensorMap &map, EncodedTensorMap &encoded) override;
  Status synchronize() override;
  Status takeFault(Stream stream) override;
  Status wait(Stream stream) override;
  Result<double> measure(Kernel &kernel, const Grid &grid,
                         std::span<const Argument> arguments,
                         Stream stream) override;

  const Driver &driver;
  FaultRecords faults{allocateRecords};

private:
  static Result<FaultRecord *> allocateRecords(size_t count);
  Result<Handle> getPool();

  int device = 0;
  Handle context = nullptr;
  const char *architecture = nullptr;
  int sharedBytes = 0;
  std::mutex poolMutex;
  Handle pool = nullptr;
};

class GpuKernel final : public Kernel {
public:
  GpuKernel(Gpu &gpu, const KernelDescription &description)
      : Kernel(gpu, description), gpu(gpu) {}
  GpuKernel(const GpuKernel &) = delete;
  ~GpuKernel() override;

  Status load(const std::string &ptx);

private:
  Status run(const Grid &grid, std::span<uint64_t> parameters,
             Stream stream) override;
  Code start(const Grid &grid, void **parameters, Stream stream);

  Gpu &gpu;
  Handle module = nullptr, function = nullptr;
  FaultRecord *record = nullptr;
};

} // namespace

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

Status GpuKernel::load(const std::string &ptx) {
  const Driver &driver = gpu.driver;
  const KernelDescription &kernel = getDescription();
  std::array<char, 4096> log = {};
  std::array options = {jitErrorLog, jitErrorLogSize};
  std::array<void *, 2> values = {log.data(),
                                  std::bit_cast<void *>(log.size() - 1)};
  Status status = driver.check(
      driver.cuModuleLoadDataEx(&module, ptx.c_str(), options.size(),
                                options.data(), values.data()),
      "load '" + kernel.name + "'");
  if (status.failed()) {
    module = nullptr;
    if (log[0])
      status.getError().message += std::string("\nnote: ") + log.data();
    return status;
  }
  status = driver.check(
      driver.cuModuleGetFunction(&function, module, kernel.entry.c_str()),
      "find '" + kernel.entry + "' in the PTX");
  if (!status.failed() && kernel.sharedBytes > 48 << 10)
    status = driver.check(driver.cuFuncSetAttribute(function,
                                                    functionMaxDynamicShared,
                                                    int(kernel.sharedBytes)),
                          "reserve shared memory");
  if (status.failed() || kernel.faultSites.empty())
    return status;
  Result<FaultRecord *> acquired = gpu.faults.acquire(kernel);
  if (acquired.failed())
    return std::move(acquired.getError());
  record = *acquired;
  return {};
}

GpuKernel::~GpuKernel() {
  if (!module)
    return;
  // A launch that is still queued needs the code, and may write the record.
  ContextScope scope = gpu.enter();
  if (function)
    gpu.driver.cuCtxSynchronize();
  gpu.driver.cuModuleUnload(module);
  gpu.faults.retire(record);
}

Code GpuKernel::start(const Grid &grid, void **parameters, Stream stream) {
  const KernelDescription &kernel = getDescription();
  const Driver &driver = gpu.driver;
  auto call = [&](auto launch, auto... rest) {
    return launch(function, grid[0], grid[1], grid[2], kernel.threads, 1, 1,
                  kernel.sharedBytes, stream, parameters, rest...);
  };
  if (kernel.cooperative)
    return call(driver.cuLaunchCooperativeKernel);
  if (!kernel.startsEarly || !driver.cuLaunchKernelEx)
    return call(driver.cuLaunchKernel, nullptr);
  static constexpr EarlyStartAttribute early;
  LaunchConfiguration configuration = {
      {unsigned(grid[0]), unsigned(grid[1]), unsigned(grid[2])},
      {kernel.threads, 1, 1},
      unsigned(kernel.sharedBytes),
      stream,
      &early,
      1};
  return driver.cuLaunchKernelEx(&configuration, function, parameters, nullptr);
}

Status GpuKernel::run(const Grid &grid, std::span<uint64_t> parameters,
                      Stream stream) {
  // With unified addressing, mapped host memory has the same address on the
  // GPU.
  if (record)
    parameters.back() = reinterpret_cast<uintptr_t>(record);
  Scratch<void *> pointers(parameters.size());
  for (size_t slot = 0; slot < parameters.size(); ++slot)
    pointers[slot] = getDescription().parameters[slot].kind ==
                             ParameterDescription::Kind::TensorMap
                         ? std::bit_cast<void *>(parameters[slot])
                         : &parameters[slot];
  const KernelDescription &kernel = getDescription();
  ContextScope scope = gpu.enter();
  Code code = start(grid, pointers.data(), stream);
  if (code == 0)
    return {};
  Status status = gpu.driver.check(code, "launch '" + kernel.name + "'");
  status.getError().kind = ErrorKind::Launch;
  if (code == errorCooperativeLaunchTooLarge)
    status.getError().message +=
        "\nnote: a grid barrier needs all blocks to run at once; launch one "
        "for each multiprocessor, and let it loop over the work";
  return status;
}

//===----------------------------------------------------------------------===//
// The device
//===----------------------------------------------------------------------===//

Status Gpu::open(int ordinal) {
  RelaxedCapture relaxed(driver);
  int major = 0, minor = 0;
  Code code = driver.cuDeviceGet(&device, ordinal);
  for (auto [value, attribute] :
       {std::pair(&major, attributeCapabilityMajor),
        std::pair(&minor, attributeCapabilityMinor),
        std::pair(&sharedBytes, attributeMaxSharedPerBlockOptIn)})
    if (code == 0)
      code = driver.cuDeviceGetAttribute(value, attribute, device);
  if (code == 0)
    code = driver.cuDevicePrimaryCtxRetain(&context, device);
  if (code != 0)
    return driver.check(code, "open GPU " + std::to_string(ordinal));

  // PTX for sm_90a runs on that GPU alone; the others' runs on later GPUs too.
  int capability = major * 10 + minor;
  if (capability < 80)
    return makeError(ErrorKind::Device, "GPU " + std::to_string(ordinal) +
                                            " is sm_" +
                                            std::to_string(capability) +
                                            ", and sm_80 is the oldest target");
  architecture = capability >= 120   ? "sm_120"
                 : capability >= 100 ? "sm_100"
                 : capability == 90  ? "sm_90a"
                 : capability >= 89  ? "sm_89"
                                     : "sm_80";
  return {};
}

Result<FaultRecord *> Gpu::allocateRecords(size_t count) {
  const Driver &driver = **Driver::get();
  void *memory = nullptr;
  Status status =
      driver.check(driver.cuMemHostAlloc(&memory, count * sizeof(FaultRecord),
                                         hostAllocPortableAndMapped),
                   "allocate fault records");
  if (status.failed())
    return std::move(status.getError());
  return static_cast<FaultRecord *>(memory);
}

Result<std::unique_ptr<Kernel>> Gpu::load(const KernelDescription &kernel,
                                          std::string_view code) {
  if (kernel.sharedBytes > sharedBytes)
    return makeError(ErrorKind::Launch,
                     "'" + kernel.name + "' needs " +
                         std::to_string(kernel.sharedBytes) +
                         " bytes of shared memory, and this GPU has " +
                         std::to_string(sharedBytes),
                     {}, "shared-capacity");
  ContextScope scope = enter();
  RelaxedCapture relaxed(driver);
  // The driver drops lines once its buffer is full. It refuses to resize the
  // buffer after any kernel has printed, and then the old size has to do.
  constexpr size_t printBytes = size_t(256) << 20;
  if (size_t bytes = 0; kernel.prints &&
                        driver.cuCtxGetLimit(&bytes, limitPrintfFifo) == 0 &&
                        bytes < printBytes)
    driver.cuCtxSetLimit(limitPrintfFifo, printBytes);

  auto loaded = std::make_unique<GpuKernel>(*this, kernel);
  if (Status status = loaded->load(std::string(code)); status.failed())
    return std::move(status.getError());
  return loaded;
}

/// The device's default pool gives its memory back at every synchronisation,
/// and its settings belong to the application.
Result<Handle> Gpu::getPool() {
  std::scoped_lock lock(poolMutex);
  if (pool)
    return pool;
  RelaxedCapture relaxed(driver);
  PoolProperties properties = {.device = device};
  if (Status status = driver.check(driver.cuMemPoolCreate(&pool, &properties),
                                   "create a memory pool");
      status.failed())
    return std::move(status.getError());
  uint64_t keptBytes = uint64_t(256) << 20;
  driver.cuMemPoolSetAttribute(pool, poolReleaseThreshold, &keptBytes);
  return pool;
}

Result<Address> Gpu::allocate(int64_t bytes, Stream stream) {
  ContextScope scope = enter();
  Result<Handle> source = getPool();
  if (source.failed())
    return std::move(source.getError());
  // Another thread's capture must not forbid it.
  RelaxedCapture relaxed(driver);
  Pointer address = 0;
  if (Code code =
          driver.cuMemAllocFromPoolAsync(&address, bytes, *source, stream))
    return driver
        .check(code, "allocate " + std::to_string(bytes) + " bytes on the GPU")
        .getError();
  return address;
}

Status Gpu::release(Address address, Stream stream) {
  ContextScope scope = enter();
  RelaxedCapture relaxed(driver);
  return driver.check(driver.cuMemFreeAsync(address, stream),
                      "free GPU memory");
}

Status Gpu::zero(Address address, int64_t bytes, Stream stream) {
  ContextScope scope = enter();
  return driver.check(driver.cuMemsetD8Async(address, 0, bytes, stream),
                      "clear GPU memory");
}

Status Gpu::upload(Address to, const void *from, int64_t bytes, Stream stream) {
  ContextScope scope = enter();
  Code code = driver.cuMemcpyHtoDAsync(to, from, bytes, stream);
  return driver.check(code ? code : driver.cuStreamSynchronize(stream),
                      "copy to the GPU");
}

Status Gpu::download(void *to, Address from, int64_t bytes, Stream stream) {
  ContextScope scope = enter();
  Code code = driver.cuMemcpyDtoHAsync(to, from, bytes, stream);
  return driver.check(code ? code : driver.cuStreamSynchronize(stream),
                      "copy from the GPU");
}

Status Gpu::encode(const TensorMap &map, EncodedTensorMap &encoded) {
  if (!driver.cuTensorMapEncodeTiled)
    return makeError(ErrorKind::Device,
                     "the CUDA driver is too old: it has no tensor maps");
  // The unsigned types of 1, 2, 4 and 8 bytes are numbered 0, 1, 2 and 4, and
  // the swizzles from 1 for 32 bytes.
  constexpr std::array<uint32_t, TensorMap::mostDimensions> steps = {1, 1, 1, 1,
                                                                     1};
  constexpr int promoteTo128Bytes = 2;
  ContextScope scope = enter();
  return driver.check(
      driver.cuTensorMapEncodeTiled(
          &encoded, int(map.elementBytes / 2), map.rank,
          std::bit_cast<void *>(map.address), map.extents.data(),
          map.strides.data(), map.box.data(), steps.data(), 0,
          std::bit_width(map.swizzle / 32), promoteTo128Bytes, 0),
      "encode a tensor map");
}

Status Gpu::synchronize() {
  ContextScope scope = enter();
  Status finished =
      driver.check(driver.cuCtxSynchronize(), "finish the GPU's work");
  if (Status fault = faults.take(); fault.failed())
    return fault;
  return finished;
}

Status Gpu::takeFault(Stream stream) {
  if (!faults.glance())
    return {};
  ContextScope scope = enter();
  int isCapturing = 0;
  if (driver.cuStreamIsCapturing(stream, &isCapturing) != 0 || isCapturing)
    return {};
  // Were the record cleared while its launch still ran, another block would
  // report the same fault again.
  RelaxedCapture relaxed(driver);
  driver.cuStreamSynchronize(stream);
  return faults.take();
}

Status Gpu::wait(Stream stream) {
  ContextScope scope = enter();
  return driver.check(driver.cuStreamSynchronize(stream),
                      "finish the GPU's work");
}

Result<double> Gpu::measure(Kernel &kernel, const Grid &grid,
                            std::span<const Argument> arguments,
                            Stream stream) {
  ContextScope scope = enter();
  return measureLaunch(driver, kernel, grid, arguments, stream);
}

Result<CudaDevice *> CudaDevice::get(int ordinal) {
  Result<const Driver *> driver = Driver::get();
  if (driver.failed())
    return std::move(driver.getError());
  static std::mutex mutex;
  // Never destroyed: at exit the driver may be gone before this.
  static auto &gpus = *new std::map<int, std::unique_ptr<Gpu>>;
  std::scoped_lock lock(mutex);
  if (auto found = gpus.find(ordinal); found != gpus.end())
    return found->second.get();
  auto gpu = std::make_unique<Gpu>(**driver);
  if (Status status = gpu->open(ordinal); status.failed())
    return std::move(status.getError());
  return (gpus[ordinal] = std::move(gpu)).get();
}
