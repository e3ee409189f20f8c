//===- Cuda.cpp - NVIDIA GPUs ---------------------------------------------===//

#include "kernel/Runtime/Cuda.h"

#include "CudaContext.h"
#include "FaultRecords.h"
#include "Measure.h"
#include "kernel/Runtime/Scratch.h"

#include <bit>
#include <map>

using namespace kernelopt;
using namespace kernelopt::cuda;

namespace {

class Gpu final : public CudaDevice {
public:
  explicit Gpu(const Driver &driver) : driver(driver) {}

  Status open(int ordinal);
  ContextScope enter(Stream stream = nullptr) const {
    return {driver, device, primary, stream};
  }
  ContextScope enterPrimary() const { return {driver, primary}; }

  const char *getArchitecture() const override { return architecture; }
  int64_t getSharedBytes() const override { return sharedBytes; }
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
  Result<Usage> getUsage(Kernel &kernel) override;
  Status wait(Stream stream) override;
  Result<double> measure(Kernel &kernel, const Grid &grid,
                         std::span<const Argument> arguments,
                         Stream stream) override;

  const Driver &driver;
  FaultRecords faults{allocateRecords};
  int multiprocessors = 0;

private:
  static Result<FaultRecord *> allocateRecords(size_t count);
  Result<Handle> getPool();

  int device = 0;
  Handle primary = nullptr;
  const char *architecture = nullptr;
  int capability = 0, sharedBytes = 0;
  std::mutex poolMutex;
  Handle pool = nullptr;
};

/// A kernel's code in one context.
struct Module {
  Handle handle = nullptr, function = nullptr;
};

class GpuKernel final : public Kernel {
public:
  GpuKernel(Gpu &gpu, const KernelDescription &description,
            std::string_view code)
      : Kernel(gpu, description), gpu(gpu), image(code) {}
  GpuKernel(const GpuKernel &) = delete;
  ~GpuKernel() override;

  Status load();
  Result<CudaDevice::Usage> getUsage();

private:
  Status run(const Grid &grid, std::span<uint64_t> parameters,
             Stream stream) override;
  Code start(Handle function, const Grid &grid, void **parameters,
             Stream stream);
  /// Loads the code into the scope's context, if this is its first use there.
  Result<Handle> getFunction(const ContextScope &scope);
  Status loadInto(Module &module) const;
  std::string explainResidency(Handle function) const;

  Gpu &gpu;
  std::string image;
  std::mutex mutex;
  /// By the id of their context.
  std::map<unsigned long long, Module> modules;
  /// Saves a launch in the primary context from looking there.
  std::atomic<Handle> primaryFunction = nullptr;
  FaultRecord *record = nullptr;
};

} // namespace

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

/// A note that says which driver the PTX needs.
static std::string explainVersion(const Driver &driver, std::string_view ptx) {
  constexpr std::string_view directive = "\n.version ";
  size_t start = ptx.find(directive);
  int version = 0;
  if (start == std::string_view::npos || !driver.cuDriverGetVersion ||
      driver.cuDriverGetVersion(&version) != 0)
    return "";
  ptx.remove_prefix(start + directive.size());
  return "\nnote: the kernel needs PTX " +
         std::string(ptx.substr(0, ptx.find('\n'))) +
         ", and this driver is that of CUDA " + std::to_string(version / 1000) +
         "." + std::to_string(version % 1000 / 10) + "; install a newer driver";
}

Status GpuKernel::loadInto(Module &module) const {
  const Driver &driver = gpu.driver;
  const KernelDescription &kernel = getDescription();
  RelaxedCapture relaxed(driver);
  // The driver drops lines once its buffer is full. It refuses to resize the
  // buffer after any kernel has printed, and then the old size has to do.
  constexpr size_t printBytes = size_t(256) << 20;
  if (size_t bytes = 0; kernel.prints &&
                        driver.cuCtxGetLimit(&bytes, limitPrintfFifo) == 0 &&
                        bytes < printBytes)
    driver.cuCtxSetLimit(limitPrintfFifo, printBytes);

  std::array<char, 4096> log = {};
  std::array options = {jitErrorLog, jitErrorLogSize};
  std::array<void *, 2> values = {log.data(),
                                  std::bit_cast<void *>(log.size() - 1)};
  Code code =
      driver.cuModuleLoadDataEx(&module.handle, image.c_str(), options.size(),
                                options.data(), values.data());
  Status status = driver.check(code, "load '" + kernel.name + "'");
  if (status.failed()) {
    if (code == errorUnsupportedPTXVersion)
      status.getError().message += explainVersion(driver, image);
    if (log[0])
      status.getError().message += std::string("\nnote: ") + log.data();
    return status;
  }
  status =
      driver.check(driver.cuModuleGetFunction(&module.function, module.handle,
                                              kernel.entry.c_str()),
                   "find '" + kernel.entry + "' in the PTX");
  if (!status.failed() && kernel.sharedBytes > 48 << 10)
    status = driver.check(driver.cuFuncSetAttribute(module.function,
                                                    functionMaxDynamicShared,
                                                    int(kernel.sharedBytes)),
                          "reserve shared memory");
  if (status.failed())
    driver.cuModuleUnload(module.handle);
  return status;
}

Result<Handle> GpuKernel::getFunction(const ContextScope &scope) {
  if (Handle function = primaryFunction; function && scope.isPrimary())
    return function;
  std::scoped_lock lock(mutex);
  auto [place, isNew] = modules.try_emplace(scope.getId());
  if (isNew)
    if (Status status = loadInto(place->second); status.failed()) {
      modules.erase(place);
      return std::move(status.getError());
    }
  if (scope.isPrimary())
    primaryFunction = place->second.function;
  return place->second.function;
}

Status GpuKernel::load() {
  ContextScope scope = gpu.enter();
  if (Result<Handle> function = getFunction(scope); function.failed())
    return std::move(function.getError());
  if (getDescription().faultSites.empty())
    return {};
  // The records must outlive any context but the primary one.
  ContextScope lasting = gpu.enterPrimary();
  RelaxedCapture relaxed(gpu.driver);
  Result<FaultRecord *> acquired = gpu.faults.acquire(getDescription());
  if (acquired.failed())
    return std::move(acquired.getError());
  record = *acquired;
  return {};
}

Result<CudaDevice::Usage> GpuKernel::getUsage() {
  const Driver &driver = gpu.driver;
  if (!driver.cuFuncGetAttribute)
    return makeError(ErrorKind::Device,
                     "the CUDA driver cannot count a kernel's registers");
  ContextScope scope = gpu.enter();
  Result<Handle> function = getFunction(scope);
  if (function.failed())
    return std::move(function.getError());
  RelaxedCapture relaxed(driver);
  CudaDevice::Usage usage;
  for (auto [value, attribute] :
       {std::pair(&usage.registers, functionRegisters),
        std::pair(&usage.localBytes, functionLocalBytes)})
    if (Code code = driver.cuFuncGetAttribute(value, attribute, *function))
      return driver.check(code, "count a kernel's registers").getError();
  return usage;
}

GpuKernel::~GpuKernel() {
  // A launch that is still queued needs the code, and may write the record.
  auto unloadFrom = [&](const ContextScope &scope) {
    if (auto module = modules.extract(scope.getId())) {
      gpu.driver.cuCtxSynchronize();
      gpu.driver.cuModuleUnload(module.mapped().handle);
    }
  };
  unloadFrom(gpu.enter());
  unloadFrom(gpu.enterPrimary());
  // Any other context may be gone by now, so its module is left to end with it.
  if (modules.empty())
    gpu.faults.retire(record);
}

/// A note on how many blocks a grid barrier can have. A cluster's blocks must
/// be in one group of multiprocessors, so clusters may leave some of those
/// unused.
std::string GpuKernel::explainResidency(Handle function) const {
  const KernelDescription &kernel = getDescription();
  const Driver &driver = gpu.driver;
  std::string note = "\nnote: a grid barrier or a cooperative launch needs all "
                     "blocks to run at once";
  int count = 0;
  LaunchConfiguration oneCluster = {{kernel.clusterSize, 1, 1},
                                    {kernel.threads, 1, 1},
                                    unsigned(kernel.sharedBytes),
                                    nullptr,
                                    nullptr,
                                    0};
  if (kernel.clusterSize > 1 && driver.cuOccupancyMaxActiveClusters &&
      driver.cuOccupancyMaxActiveClusters(&count, function, &oneCluster) == 0)
    note += ", and this GPU holds at most " +
            std::to_string(count * kernel.clusterSize) +
            " of these in clusters of " + std::to_string(kernel.clusterSize);
  else if (kernel.clusterSize == 1 &&
           driver.cuOccupancyMaxActiveBlocksPerMultiprocessor &&
           driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
               &count, function, int(kernel.threads), kernel.sharedBytes) == 0)
    note += ", and this GPU holds at most " +
            std::to_string(count * gpu.multiprocessors) + " of these";
  return note + "; launch fewer, and let each loop over the work";
}

Code GpuKernel::start(Handle function, const Grid &grid, void **parameters,
                      Stream stream) {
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
  for (size_t position = 0; position < parameters.size(); ++position)
    pointers[position] = getDescription().parameters[position].kind ==
                                 ParameterDescription::Kind::TensorMap
                             ? std::bit_cast<void *>(parameters[position])
                             : &parameters[position];
  const KernelDescription &kernel = getDescription();
  ContextScope scope = gpu.enter(stream);
  Result<Handle> function = getFunction(scope);
  if (function.failed())
    return std::move(function.getError());
  Code code = start(*function, grid, pointers.data(), stream);
  if (code == 0)
    return {};
  Status status = gpu.driver.check(code, "launch '" + kernel.name + "'");
  status.getError().kind = ErrorKind::Launch;
  if (code == errorCooperativeLaunchTooLarge)
    status.getError().message += explainResidency(*function);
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
        std::pair(&multiprocessors, attributeMultiprocessors),
        std::pair(&sharedBytes, attributeMaxSharedPerBlockOptIn)})
    if (code == 0)
      code = driver.cuDeviceGetAttribute(value, attribute, device);
  if (code == 0)
    code = driver.cuDevicePrimaryCtxRetain(&primary, device);
  if (code != 0)
    return driver.check(code, "open GPU " + std::to_string(ordinal));

  // PTX for sm_90a runs on that GPU alone; the others' runs on later GPUs too.
  capability = major * 10 + minor;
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
  auto loaded = std::make_unique<GpuKernel>(*this, kernel, code);
  if (Status status = loaded->load(); status.failed())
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
  ContextScope scope = enter(stream);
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
  ContextScope scope = enter(stream);
  RelaxedCapture relaxed(driver);
  return driver.check(driver.cuMemFreeAsync(address, stream),
                      "free GPU memory");
}

Status Gpu::zero(Address address, int64_t bytes, Stream stream) {
  ContextScope scope = enter(stream);
  return driver.check(driver.cuMemsetD8Async(address, 0, bytes, stream),
                      "clear GPU memory");
}

Status Gpu::upload(Address to, const void *from, int64_t bytes, Stream stream) {
  ContextScope scope = enter(stream);
  Code code = driver.cuMemcpyHtoDAsync(to, from, bytes, stream);
  return driver.check(code ? code : driver.cuStreamSynchronize(stream),
                      "copy to the GPU");
}

Status Gpu::download(void *to, Address from, int64_t bytes, Stream stream) {
  ContextScope scope = enter(stream);
  Code code = driver.cuMemcpyDtoHAsync(to, from, bytes, stream);
  return driver.check(code ? code : driver.cuStreamSynchronize(stream),
                      "copy from the GPU");
}

/// Drivers set bit 85 of a map on Blackwell even if its tensor spans less than
/// 128 KiB, and copies then fault now and again. NVIDIA's notes for driver
/// 595.71.05 say to clear it, whatever version the driver reports.
static void mendSmallBlackwellMap(const TensorMap &map,
                                  EncodedTensorMap &encoded) {
  constexpr unsigned bit = 85;
  Bits span = Bits(map.extents[0]) * map.elementBytes;
  for (size_t axis = 1; axis < map.rank; ++axis)
    span += Bits(map.extents[axis] - 1) * map.strides[axis - 1];
  if (span < 128 << 10)
    encoded.bytes[bit / 8] &= ~std::byte{1 << bit % 8};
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
  Status status =
      driver.check(driver.cuTensorMapEncodeTiled(
                       &encoded, int(map.elementBytes / 2), map.rank,
                       std::bit_cast<void *>(map.address), map.extents.data(),
                       map.strides.data(), map.box.data(), steps.data(), 0,
                       std::bit_width(map.swizzle / 32), promoteTo128Bytes, 0),
                   "encode a tensor map");
  if (capability >= 100 && capability < 130)
    mendSmallBlackwellMap(map, encoded);
  return status;
}

Status Gpu::synchronize() {
  ContextScope scope = enter();
  Code code = driver.cuCtxSynchronize();
  if (code == 0 && !scope.isPrimary()) {
    ContextScope other = enterPrimary();
    code = driver.cuCtxSynchronize();
  }
  Status finished = driver.check(code, "finish the GPU's work");
  if (Status fault = faults.take(); fault.failed())
    return fault;
  return finished;
}

Status Gpu::takeFault(Stream stream) {
  if (!faults.poll())
    return {};
  ContextScope scope = enter(stream);
  int isCapturing = 0;
  if (driver.cuStreamIsCapturing(stream, &isCapturing) != 0 || isCapturing)
    return {};
  // Were the record cleared while its launch still ran, another block would
  // report the same fault again.
  RelaxedCapture relaxed(driver);
  driver.cuStreamSynchronize(stream);
  return faults.take();
}

Result<CudaDevice::Usage> Gpu::getUsage(Kernel &kernel) {
  return static_cast<GpuKernel &>(kernel).getUsage();
}

Status Gpu::wait(Stream stream) {
  ContextScope scope = enter(stream);
  return driver.check(driver.cuStreamSynchronize(stream),
                      "finish the GPU's work");
}

Result<double> Gpu::measure(Kernel &kernel, const Grid &grid,
                            std::span<const Argument> arguments,
                            Stream stream) {
  ContextScope scope = enter(stream);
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
