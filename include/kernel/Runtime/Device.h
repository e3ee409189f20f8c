//===- Device.h - Something that runs kernels -----------------------------===//
//
// `Kernel::launch` holds all that a GPU and the simulator have in common: the
// checks, the workspace and the packing of parameters. A device supplies memory
// and `Kernel::run`. Both classes may be used from several threads at once.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_RUNTIME_DEVICE_H
#define KERNEL_RUNTIME_DEVICE_H

#include "kernel/Runtime/AcceptedValues.h"
#include "kernel/Runtime/Fault.h"
#include "kernel/Runtime/TensorMap.h"

namespace kernelopt {

/// A `CUstream`; null is the default stream. The simulator ignores it.
using Stream = void *;

struct LaunchOptions {
  Stream stream = nullptr;
  /// Memory for the kernel's workspaces. Without it the launch allocates some.
  Address workspace = 0;
  int64_t workspaceBytes = 0;
  /// In check mode: one for each argument, or none.
  std::span<const ArgumentCheck> checks = {};
};

class Device;

/// A kernel that is loaded on a device, which must outlive it.
class Kernel {
public:
  virtual ~Kernel() = default;

  const KernelDescription &getDescription() const { return description; }
  Device &getDevice() const { return device; }

  /// Checks the launch and starts it. The simulator also finishes it, and
  /// returns its fault; a GPU's faults wait for `Device::synchronize` or
  /// `Device::takeFault`. An empty grid is checked, and then does nothing.
  Status launch(const Grid &grid, std::span<const Argument> arguments,
                const LaunchOptions &options = {});
  /// What the simulator has warned of, unless that has been taken.
  virtual Status takeWarning() { return {}; }

protected:
  Kernel(Device &device, KernelDescription description)
      : device(device), description(std::move(description)) {}

  /// Runs a launch that has passed its checks, on a grid that is not empty.
  /// Each parameter is in the low bytes of its word; a tensor map is there by
  /// its address. The word of the fault record, which is the last if there is a
  /// fault site, is left to the device.
  virtual Status run(const Grid &grid, std::span<uint64_t> parameters,
                     Stream stream) = 0;

private:
  Device &device;
  KernelDescription description;
  AcceptedValues accepted;
};

class Device {
public:
  virtual ~Device() = default;

  /// `code` is PTX for a GPU, and the lowered module for the simulator; see
  /// `CodeKind` in kernel/Driver/Compile.h.
  virtual Result<std::unique_ptr<Kernel>> load(const KernelDescription &kernel,
                                               std::string_view code) = 0;

  /// Memory operations take their turn in the stream. An allocation is aligned
  /// to 256 bytes, and `bytes` is never 0.
  virtual Result<Address> allocate(int64_t bytes, Stream stream) = 0;
  virtual Status release(Address address, Stream stream) = 0;
  virtual Status zero(Address address, int64_t bytes, Stream stream) = 0;
  /// These two return once the host's memory is free to use again.
  virtual Status upload(Address to, const void *from, int64_t bytes,
                        Stream stream) = 0;
  virtual Status download(void *to, Address from, int64_t bytes,
                          Stream stream) = 0;

  /// By default the map is kept as it is.
  virtual Status encode(const TensorMap &map, EncodedTensorMap &encoded);

  /// Waits for all launches, and returns a fault that no one has taken yet.
  virtual Status synchronize() { return {}; }
  /// A fault that has already arrived, if a quick look finds one. `stream` is
  /// about to be used; nothing is taken while it is being captured.
  virtual Status takeFault(Stream stream) { return {}; }
};

} // namespace kernelopt

#endif // KERNEL_RUNTIME_DEVICE_H
