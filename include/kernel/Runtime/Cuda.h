//===- Cuda.h - NVIDIA GPUs -----------------------------------------------===//

#ifndef KERNEL_RUNTIME_CUDA_H
#define KERNEL_RUNTIME_CUDA_H

#include "kernel/Runtime/Device.h"

namespace kernelopt {

/// A GPU. Work goes to the thread's current context if that is on this GPU,
/// since the default stream means that context's. Otherwise it goes to the
/// primary context, which the CUDA runtime and so PyTorch, CuPy and JAX use
/// too. The current context is left as it was.
class CudaDevice : public Device {
public:
  /// Opens the driver on first use. The device lasts as long as the process.
  static Result<CudaDevice *> get(int ordinal);

  /// The newest target whose PTX this GPU runs: "sm_90a".
  virtual const char *getArchitecture() const = 0;
  /// The most shared memory that one block may have.
  virtual int64_t getSharedBytes() const = 0;

  /// What each thread of a kernel of this GPU takes, as the driver assembled
  /// it.
  struct Usage {
    int registers = 0, localBytes = 0;
  };
  virtual Result<Usage> getUsage(Kernel &kernel) = 0;

  /// Waits for what `stream` has been given so far.
  virtual Status wait(Stream stream) = 0;

  /// The median time, in seconds, of a launch that finds the caches cold. The
  /// buffers that the kernel writes are put back after each trial.
  virtual Result<double> measure(Kernel &kernel, const Grid &grid,
                                 std::span<const Argument> arguments,
                                 Stream stream) = 0;
};

} // namespace kernelopt

#endif // KERNEL_RUNTIME_CUDA_H
