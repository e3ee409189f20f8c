//===- CudaDriver.h - The CUDA driver, opened at run time -----------------===//
//
// Only what the runtime calls is declared, so building needs no CUDA toolkit.
// Names and numbers are those of the driver API's reference.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_RUNTIME_CUDADRIVER_H
#define KERNEL_LIB_RUNTIME_CUDADRIVER_H

#include "kernel/Runtime/Error.h"

namespace kernelopt::cuda {

using Code = int;
using Handle = void *;
using Pointer = unsigned long long;

constexpr int attributeMultiprocessors = 16;
constexpr int attributeCapabilityMajor = 75;
constexpr int attributeCapabilityMinor = 76;
constexpr int attributeMaxSharedPerBlockOptIn = 97;
constexpr int errorUnsupportedPTXVersion = 222;
constexpr int errorCooperativeLaunchTooLarge = 720;
constexpr int functionLocalBytes = 3;
constexpr int functionRegisters = 4;
constexpr int functionMaxDynamicShared = 8;
constexpr int jitErrorLog = 5;
constexpr int jitErrorLogSize = 6;
constexpr int limitPrintfFifo = 1;
constexpr int captureModeRelaxed = 2;
constexpr int poolReleaseThreshold = 4;
constexpr unsigned hostAllocPortableAndMapped = 3;

/// `CUmemPoolProps`, for pinned memory on one device.
struct PoolProperties {
  int allocationType = 1;
  int handleTypes = 0;
  int locationType = 1;
  int device = 0;
  std::array<unsigned char, 72> reserved = {};
};

/// `CUlaunchAttribute`, for programmatic stream serialization.
struct EarlyStartAttribute {
  int id = 6;
  alignas(8) std::array<int, 16> value = {1};
};

/// `CUlaunchConfig`.
struct LaunchConfiguration {
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  Handle stream;
  const EarlyStartAttribute *attributes;
  unsigned attributeCount;
};

// clang-format off
#define KERNEL_CUDA_FUNCTIONS(X)                                               \
  X(cuInit, , unsigned)                                                        \
  X(cuGetErrorString, , Code, const char **)                                   \
  X(cuDeviceGet, , int *, int)                                                 \
  X(cuDeviceGetAttribute, , int *, int, int)                                   \
  X(cuDevicePrimaryCtxRetain, , Handle *, int)                                 \
  X(cuCtxGetCurrent, , Handle *)                                               \
  X(cuCtxPushCurrent, _v2, Handle)                                             \
  X(cuCtxPopCurrent, _v2, Handle *)                                            \
  X(cuCtxSynchronize, , void)                                                  \
  X(cuCtxGetLimit, , size_t *, int)                                            \
  X(cuCtxSetLimit, , int, size_t)                                              \
  X(cuModuleLoadDataEx, , Handle *, const void *, unsigned, int *, void **)    \
  X(cuModuleUnload, , Handle)                                                  \
  X(cuModuleGetFunction, , Handle *, Handle, const char *)                     \
  X(cuFuncSetAttribute, , Handle, int, int)                                    \
  X(cuLaunchKernel, , Handle, unsigned, unsigned, unsigned, unsigned,          \
    unsigned, unsigned, unsigned, Handle, void **, void **)                    \
  X(cuLaunchCooperativeKernel, , Handle, unsigned, unsigned, unsigned,         \
    unsigned, unsigned, unsigned, unsigned, Handle, void **)                   \
  X(cuMemPoolCreate, , Handle *, const PoolProperties *)                       \
  X(cuMemPoolSetAttribute, , Handle, int, void *)                              \
  X(cuMemAllocFromPoolAsync, , Pointer *, size_t, Handle, Handle)              \
  X(cuMemFreeAsync, , Pointer, Handle)                                         \
  X(cuMemHostAlloc, , void **, size_t, unsigned)                               \
  X(cuMemsetD8Async, , Pointer, unsigned char, size_t, Handle)                 \
  X(cuMemcpyHtoDAsync, _v2, Pointer, const void *, size_t, Handle)             \
  X(cuMemcpyDtoHAsync, _v2, void *, Pointer, size_t, Handle)                   \
  X(cuMemcpyDtoDAsync, _v2, Pointer, Pointer, size_t, Handle)                  \
  X(cuEventCreate, , Handle *, unsigned)                                       \
  X(cuEventDestroy, _v2, Handle)                                               \
  X(cuEventRecord, , Handle, Handle)                                           \
  X(cuEventElapsedTime, , float *, Handle, Handle)                             \
  X(cuStreamSynchronize, , Handle)                                             \
  X(cuStreamIsCapturing, , Handle, int *)                                      \
  X(cuThreadExchangeStreamCaptureMode, , int *)

/// These are null where the driver is too old for them.
#define KERNEL_OPTIONAL_CUDA_FUNCTIONS(X)                                      \
  X(cuCtxGetDevice, , int *)                                                   \
  X(cuCtxGetId, , Handle, unsigned long long *)                                \
  X(cuDriverGetVersion, , int *)                                               \
  X(cuFuncGetAttribute, , int *, int, Handle)                                  \
  X(cuLaunchKernelEx, , const LaunchConfiguration *, Handle, void **, void **) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, , int *, Handle, int, size_t) \
  X(cuOccupancyMaxActiveClusters, , int *, Handle,                             \
    const LaunchConfiguration *)                                               \
  X(cuStreamGetCtx, , Handle, Handle *)                                        \
  X(cuTensorMapEncodeTiled, , void *, int, unsigned, void *, const uint64_t *, \
    const uint64_t *, const uint32_t *, const uint32_t *, int, int, int, int)
// clang-format on

struct Driver {
#define KERNEL_DECLARE(name, version, ...) Code (*name)(__VA_ARGS__) = nullptr;
  KERNEL_CUDA_FUNCTIONS(KERNEL_DECLARE)
  KERNEL_OPTIONAL_CUDA_FUNCTIONS(KERNEL_DECLARE)
#undef KERNEL_DECLARE

  /// The initialised driver, or why there is none.
  static Result<const Driver *> get();

  /// An error that reads "cannot `action`: ...", unless `code` is success.
  Status check(Code code, std::string_view action) const;
};

} // namespace kernelopt::cuda

#endif // KERNEL_LIB_RUNTIME_CUDADRIVER_H
