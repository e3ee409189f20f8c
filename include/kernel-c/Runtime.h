//===- Runtime.h - Loading and launching kernels from C -------------------===//
//
// These functions are in libkernelopt-runtime.so, which has no LLVM, and also
// in libkernelopt.so. Use one library or the other.
//
// A function that can fail returns null, or an error that the caller destroys.
// Any function may be called from several threads at once.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_C_RUNTIME_H
#define KERNEL_C_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KERNEL_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

typedef enum {
  /// A program or a description that cannot be used.
  KernelErrorInput,
  /// The launcher refused the arguments or the grid. Nothing ran.
  KernelErrorLaunch,
  /// The launch needs the kernel that is compiled without `optimistic`.
  KernelErrorNeedsGuards,
  /// A kernel failed a check while it ran.
  KernelErrorFault,
  /// There is no such device, or its driver failed.
  KernelErrorDevice,
} KernelErrorKind;

/// Line 0 means that the place is unknown.
typedef struct {
  const char *file;
  uint32_t line, column;
} KernelLocation;

typedef struct {
  KernelErrorKind kind;
  /// For a person: one line, then any notes.
  const char *message;
  /// "out-of-bounds", or empty.
  const char *tag;
  KernelLocation location;
  /// The block that faulted.
  uint32_t block[3];
} KernelError;

KERNEL_API void kernelDestroyError(KernelError *error);

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

/// It lasts as long as the process.
typedef struct KernelDevice KernelDevice;
/// A `CUstream` or a `cudaStream_t`; null is the default stream.
typedef void *KernelStream;

/// A GPU, through its primary context.
KERNEL_API KernelError *kernelGetCudaDevice(int ordinal, KernelDevice **device);
/// The target to compile for: "sm_90a". Null for the simulator.
KERNEL_API const char *kernelGetArchitecture(KernelDevice *device);

/// Waits for all of the device's work, and returns a fault if one is pending.
KERNEL_API KernelError *kernelSynchronize(KernelDevice *device);
/// Waits for one stream's work, and leaves any fault pending.
KERNEL_API KernelError *kernelWait(KernelDevice *device, KernelStream stream);
/// A fault that has already arrived, if a quick look finds one; never while
/// `stream` is being captured. It is cheap enough to call before each launch.
KERNEL_API KernelError *kernelTakeFault(KernelDevice *device,
                                        KernelStream stream);

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

typedef enum {
  KernelI1,
  KernelI8,
  KernelI16,
  KernelI32,
  KernelI64,
  KernelF16,
  KernelBF16,
  KernelF32,
  KernelF64,
  KernelF8E4M3FN,
  KernelF8E5M2,
} KernelElementType;

/// The rank of an argument that is no buffer.
enum { KernelScalar = -1 };

typedef struct {
  KernelElementType type;
  int32_t rank;
  /// A scalar's bits, or the address of a buffer's first element.
  uint64_t bits;
  /// `rank` of each. Strides count elements.
  const int64_t *extents, *strides;
} KernelArgument;

typedef struct {
  int64_t grid[3];
  const KernelArgument *arguments;
  size_t argumentCount;
  KernelStream stream;
  /// Memory for the kernel's workspaces, aligned to 256 bytes. If it is 0, the
  /// launch allocates and releases its own, in the stream's order.
  uint64_t workspace;
  int64_t workspaceBytes;
} KernelLaunch;

/// A kernel that is loaded on a device.
typedef struct KernelFunction KernelFunction;

/// `description` may be null if `code` is PTX, which holds its own. `name` may
/// be null if there is only one kernel.
KERNEL_API KernelError *kernelLoad(KernelDevice *device, const char *code,
                                   size_t codeSize, const char *description,
                                   const char *name, KernelFunction **function);
/// Waits for the device first. No graph that holds the kernel may run
/// afterwards.
KERNEL_API void kernelUnload(KernelFunction *function);

/// Checks the launch and starts it. The simulator also finishes it, and returns
/// its fault; a GPU's faults are left pending.
KERNEL_API KernelError *kernelLaunch(KernelFunction *function,
                                     const KernelLaunch *launch);
/// Checks the launch, and gives the size of the workspace that it needs.
KERNEL_API KernelError *kernelGetWorkspaceBytes(KernelFunction *function,
                                                const KernelLaunch *launch,
                                                int64_t *bytes);
/// The median time of the launch on a GPU with cold caches. The arguments are
/// left as they were.
KERNEL_API KernelError *kernelMeasure(KernelFunction *function,
                                      const KernelLaunch *launch,
                                      double *seconds);

#ifdef __cplusplus
}
#endif

#endif // KERNEL_C_RUNTIME_H
