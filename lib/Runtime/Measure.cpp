//===- Measure.cpp - Timing a launch on a GPU -----------------------------===//

#include "Measure.h"

#include "kernel/Runtime/LaunchChecks.h"

#include <algorithm>

using namespace kernelopt;
using namespace kernelopt::cuda;

/// Clearing this much empties the L2 cache. It also keeps the GPU busy while
/// the host queues the launch, so the host's time is not counted.
static constexpr int64_t flushBytes = int64_t(128) << 20;

namespace {
class Trials {
public:
  Trials(const Driver &driver, Kernel &kernel, Stream stream)
      : driver(driver), kernel(kernel), device(kernel.getDevice()),
        stream(stream) {}
  Trials(const Trials &) = delete;
  ~Trials() {
    for (Address address : allocations)
      (void)device.release(address, stream);
    for (Handle event : events)
      if (event)
        driver.cuEventDestroy(event);
  }

  Status prepare(std::span<const Argument> arguments) {
    for (Handle &event : events)
      if (Code code = driver.cuEventCreate(&event, 0))
        return driver.check(code, "create an event");
    if (Status status = allocate(flushBytes); status.failed())
      return status;
    for (size_t number = 0; number < arguments.size(); ++number) {
      if (!kernel.getDescription().arguments[number].written)
        continue;
      const Argument &buffer = arguments[number];
      int64_t bytes = getSpan(buffer).value_or(0) * getBytes(buffer.type);
      if (bytes == 0)
        continue;
      if (Status status = allocate(bytes); status.failed())
        return status;
      backups.push_back({buffer.bits, allocations.back(), bytes});
      if (Code code = driver.cuMemcpyDtoDAsync(allocations.back(), buffer.bits,
                                               bytes, stream))
        return driver.check(code, "copy a buffer");
    }
    return {};
  }

  Result<double> run(const Grid &grid, std::span<const Argument> arguments) {
    Code code =
        driver.cuMemsetD8Async(allocations.front(), 0, flushBytes, stream);
    auto then = [&](Code next) { code = code ? code : next; };
    then(driver.cuEventRecord(events[0], stream));
    Status status = kernel.launch(grid, arguments, {stream});
    then(driver.cuEventRecord(events[1], stream));
    for (const Backup &backup : backups)
      then(driver.cuMemcpyDtoDAsync(backup.original, backup.copy, backup.bytes,
                                    stream));
    then(driver.cuStreamSynchronize(stream));
    float milliseconds = 0;
    then(driver.cuEventElapsedTime(&milliseconds, events[0], events[1]));
    if (!status.failed())
      status = driver.check(code, "time a launch");
    if (status.failed())
      return std::move(status.getError());
    return milliseconds * 1e-3;
  }

private:
  struct Backup {
    Address original, copy;
    int64_t bytes;
  };

  Status allocate(int64_t bytes) {
    Result<Address> address = device.allocate(bytes, stream);
    if (address.failed())
      return std::move(address.getError());
    allocations.push_back(*address);
    return {};
  }

  const Driver &driver;
  Kernel &kernel;
  Device &device;
  Stream stream;
  std::array<Handle, 2> events = {};
  /// The first is the one that is cleared.
  std::vector<Address> allocations;
  std::vector<Backup> backups;
};
} // namespace

Result<double> kernelopt::cuda::measureLaunch(
    const Driver &driver, Kernel &kernel, const Grid &grid,
    std::span<const Argument> arguments, Stream stream) {
  if (auto layout = checkLaunch(kernel.getDescription(), grid, arguments);
      layout.failed())
    return std::move(layout.getError());
  if (int isCapturing = 0;
      driver.cuStreamIsCapturing(stream, &isCapturing) != 0 || isCapturing)
    return makeError(
        ErrorKind::Launch,
        "cannot time '" + kernel.getDescription().name +
            "' while a graph is being captured; launch it once before");
  Trials trials(driver, kernel, stream);
  if (Status status = trials.prepare(arguments); status.failed())
    return std::move(status.getError());

  constexpr size_t fewest = 3, most = 51;
  constexpr double budget = 0.02;
  std::vector<double> times;
  for (double spent = 0;
       times.size() < fewest || (times.size() < most && spent < budget);) {
    Result<double> time = trials.run(grid, arguments);
    if (time.failed())
      return time;
    times.push_back(*time);
    spent += *time;
  }
  if (Status status = kernel.getDevice().synchronize(); status.failed())
    return std::move(status.getError());
  std::ranges::sort(times);
  return times[times.size() / 2];
}
