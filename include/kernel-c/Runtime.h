//===- Runtime.h - Loading and launching kernels from C -------------------===//
//
// These functions are in libkernelopt-runtime.so (KernelOpt::Runtime in CMake),
// which has no LLVM, and also in libkernelopt.so. Use one library or the other.
// Neither links against CUDA: the driver is opened when a GPU is first asked
// for.
//
// - A function that can fail returns null, or an error that the caller
// destroys.
// - Nothing aborts, exits or throws, short of the host running out of memory. A
//   null where a pointer is needed is an error, and destroying null does
//   nothing.
// - Any function may be called from several threads at once, on the same handle
//   too, except one that destroys that handle.
// - No function keeps a pointer that it is given, past its return.
// - A program that was written or compiled against an earlier version keeps
//   working. Structs gain fields at their end, whose zero means what their
//   absence did, so start each from all zeros. A macro over each function that
//   reads one passes the sizes of this header's structs to the function's Sized
//   form. The plain function, which a pointer or `dlsym` reaches, reads only
//   the fields of 0.1.
// - The caller is trusted that an address has the memory that its extents and
//   strides span, and that stored code has not been edited.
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

/// The library's version: "0.2.0".
KERNEL_API const char *kernelGetVersion(void);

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
  /// The thread's interrupt check stopped the call.
  KernelErrorInterrupted,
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

/// Returns whether the call that is in progress should stop.
typedef bool (*KernelInterruptCheck)(void);
/// While this thread waits for a compile, or loads or runs a kernel on the
/// simulator, it calls `check` every 20 ms. Null is no check. Returns the last.
KERNEL_API KernelInterruptCheck
kernelSetInterruptCheck(KernelInterruptCheck check);

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

/// It lasts as long as the process.
typedef struct KernelDevice KernelDevice;
/// A `CUstream` or a `cudaStream_t`; null is the default stream.
typedef void *KernelStream;

/// A GPU. Each call uses the thread's current context if that is on this GPU,
/// and otherwise the GPU's primary context.
KERNEL_API KernelError *kernelGetCudaDevice(int ordinal, KernelDevice **device);
/// The target to compile for: "sm_90a". Null for the simulator.
KERNEL_API const char *kernelGetArchitecture(KernelDevice *device);
/// The shared memory that one block may have on this GPU; 0 for the simulator.
KERNEL_API int64_t kernelGetSharedBytes(KernelDevice *device);

/// Waits for all of the device's work, and returns a fault if one is pending.
KERNEL_API KernelError *kernelSynchronize(KernelDevice *device);
/// Waits for one stream's work, and leaves any fault pending.
KERNEL_API KernelError *kernelWait(KernelDevice *device, KernelStream stream);
/// A fault that has already arrived, if a quick look finds one; never while
/// `stream` is being captured. It is cheap enough to call before each launch.
KERNEL_API KernelError *kernelTakeFault(KernelDevice *device,
                                        KernelStream stream);

//===----------------------------------------------------------------------===//
// Memory, for a host that has no allocator of its own
//===----------------------------------------------------------------------===//

/// Each of these takes its turn in the stream. An allocation is aligned to 256
/// bytes; one of no bytes has the address 0, which may be released.
KERNEL_API KernelError *kernelAllocate(KernelDevice *device, size_t bytes,
                                       KernelStream stream, uint64_t *address);
KERNEL_API KernelError *kernelRelease(KernelDevice *device, uint64_t address,
                                      KernelStream stream);
/// These two return once the copy is complete.
KERNEL_API KernelError *kernelUpload(KernelDevice *device, uint64_t to,
                                     const void *from, size_t bytes,
                                     KernelStream stream);
KERNEL_API KernelError *kernelDownload(KernelDevice *device, void *to,
                                       uint64_t from, size_t bytes,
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

/// What check mode is told of an argument; see docs/check-mode.md.
typedef struct {
  /// The address of a byte for each of the buffer's, and aligned as those are
  /// to 16: 0 where nothing has written, and otherwise 255. The kernel sets
  /// those that it writes. 0 if all count as written.
  uint64_t marks;
  /// Pairs of bytes, the longest first: a period, and how much of each period
  /// the view has elements in.
  int64_t gaps[8];
} KernelArgumentCheck;

typedef struct {
  /// The number of blocks along x, y and z. If one is 0, nothing runs.
  int64_t grid[3];
  const KernelArgument *arguments;
  size_t argumentCount;
  KernelStream stream;
  /// Memory for the kernel's workspaces, aligned to 256 bytes. If it is 0, the
  /// launch allocates and releases its own, in the stream's order.
  uint64_t workspace;
  int64_t workspaceBytes;
  /// For a kernel that is compiled with `check`: null, or one for each
  /// argument.
  const KernelArgumentCheck *checks;
} KernelLaunch;

/// A kernel that is loaded on a device.
typedef struct KernelFunction KernelFunction;

/// `description` may be null if `code` is PTX or a cubin, which holds its own.
/// One from a later version is refused. `name` may be null if there is only one
/// kernel.
KERNEL_API KernelError *kernelLoad(KernelDevice *device, const char *code,
                                   size_t codeSize, const char *description,
                                   const char *name, KernelFunction **function);
/// Waits for the device first. No graph that holds the kernel may run
/// afterwards.
KERNEL_API void kernelUnload(KernelFunction *function);
/// The registers of each thread of a GPU's kernel, and its bytes of local
/// memory, to which registers spill.
KERNEL_API KernelError *kernelGetUsage(KernelFunction *function, int *registers,
                                       int *localBytes);

/// Checks the launch and starts it. The simulator also finishes it, and returns
/// its fault; a GPU's faults are left pending.
KERNEL_API KernelError *kernelLaunch(KernelFunction *function,
                                     const KernelLaunch *launch);
/// A race between blocks that the simulator has found outside check mode, or
/// null. It warns once for each function.
KERNEL_API KernelError *kernelTakeWarning(KernelFunction *function);
/// Checks the launch, and gives the size of the workspace that it needs.
KERNEL_API KernelError *kernelGetWorkspaceBytes(KernelFunction *function,
                                                const KernelLaunch *launch,
                                                int64_t *bytes);
/// The median time of the launch on a GPU with cold caches. The arguments are
/// left as they were.
KERNEL_API KernelError *kernelMeasure(KernelFunction *function,
                                      const KernelLaunch *launch,
                                      double *seconds);

KERNEL_API KernelError *kernelLaunchSized(KernelFunction *function,
                                          const KernelLaunch *launch,
                                          size_t launchSize,
                                          size_t argumentSize);
KERNEL_API KernelError *kernelGetWorkspaceBytesSized(KernelFunction *function,
                                                     const KernelLaunch *launch,
                                                     int64_t *bytes,
                                                     size_t launchSize,
                                                     size_t argumentSize);
KERNEL_API KernelError *kernelMeasureSized(KernelFunction *function,
                                           const KernelLaunch *launch,
                                           double *seconds, size_t launchSize,
                                           size_t argumentSize);
#define KERNEL_LAUNCH_SIZES sizeof(KernelLaunch), sizeof(KernelArgument)
#define kernelLaunch(...) kernelLaunchSized(__VA_ARGS__, KERNEL_LAUNCH_SIZES)
#define kernelGetWorkspaceBytes(...)                                           \
  kernelGetWorkspaceBytesSized(__VA_ARGS__, KERNEL_LAUNCH_SIZES)
#define kernelMeasure(...) kernelMeasureSized(__VA_ARGS__, KERNEL_LAUNCH_SIZES)

#ifdef __cplusplus
}
#endif

#endif // KERNEL_C_RUNTIME_H
