//===- Compiler.h - Compiling kernels from C ------------------------------===//
//
// These functions are in libkernelopt.so, which CMake calls
// KernelOpt::Compiler. The rules at the top of Runtime.h hold here too. A
// compile runs in kernelopt-server, which the library starts from its own
// folder and keeps for the next, so a crash of the compiler is only an error
// with the tag "internal". The library's LLVM and C++ runtime are private to
// it, so the host may use others.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_C_COMPILER_H
#define KERNEL_C_COMPILER_H

#include "kernel-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Whether to prove that blocks do not race in global memory.
typedef enum {
  KernelRacesIgnore,
  /// Say in the report which tensors are proved.
  KernelRacesReport,
  /// Refuse a kernel that is not proved, and a launch that its proof does not
  /// cover.
  KernelRacesError,
} KernelRaces;

/// All zeros are the defaults.
typedef struct {
  /// What diagnostics call the source.
  const char *sourceName;
  /// The one kernel to compile; null for all.
  const char *kernel;
  /// Null for sm_90a.
  const char *architecture;
  /// Make code for the simulator rather than PTX.
  bool forSimulator;
  /// Check on the device what cannot be proved, rather than refuse it.
  bool guardUnproved;
  /// Replace guards by launch checks where those can settle them. A launch that
  /// fails one gets `KernelErrorNeedsGuards`.
  bool optimistic;
  /// Use the least shared memory, whatever barriers that costs.
  bool forceReuse;
  /// Remark on buffers and barriers.
  bool remarks;
  /// Keep the IR of each stage.
  bool keepStages;
  /// Make `KernelArtifactReportPage`. It quotes the lines that the source's
  /// locations point at, and reads their files to do so.
  bool reportPage;
  /// Assemble the PTX, and give a cubin as the code.
  bool cubin;
  /// The assembler for that. If it is null, ptxas is looked for in $CUDA_HOME,
  /// $CUDA_PATH, $PATH and /usr/local/cuda.
  const char *ptxas;
  /// With `forSimulator`, audit each launch first; see docs/simulator.md.
  bool audit;
  /// The shared memory that a block may use, where the GPU has less than its
  /// target allows: see `kernelGetSharedBytes`. 0 for the target's.
  int64_t sharedBytes;
  /// With `optimistic`, launches that got `KernelErrorNeedsGuards`. The checks
  /// that they break stay guards, and the others are still made. Each launch is
  /// its grid's three sizes, and then for each argument its bits, or its
  /// extents and its strides. `launchNumberCount` counts all those numbers.
  const int64_t *launchNumbers;
  size_t launchNumberCount;
  /// Null outside check mode. Otherwise what that mode takes each argument to
  /// be, which may be empty; see docs/check-mode.md.
  const char *check;
  /// A `KernelRaces`.
  int64_t races;
} KernelCompileOptions;

typedef enum {
  KernelSeverityNote,
  KernelSeverityWarning,
  KernelSeverityError,
  KernelSeverityRemark,
} KernelSeverity;

/// A note belongs to the last diagnostic before it that is not one.
typedef struct {
  KernelSeverity severity;
  KernelLocation location;
  /// Without the location and the severity. It ends in the tag, if there is
  /// one.
  const char *message;
  /// "out-of-bounds", or empty.
  const char *tag;
} KernelDiagnostic;

typedef enum {
  /// What `kernelLoad` takes: PTX or a cubin, either of which holds its launch
  /// description and may be stored; or code for this build's simulator. Only
  /// PTX is text.
  KernelArtifactCode,
  /// The launch description and the report, as JSON; see docs/tools.md.
  KernelArtifactDescription,
  KernelArtifactReport,
  /// All diagnostics, as the tools print them.
  KernelArtifactDiagnostics,
  /// With `keepStages`, the IR of each stage that was reached.
  KernelArtifactCheckedIR,
  KernelArtifactScheduledIR,
  KernelArtifactLoweredIR,
  KernelArtifactNVVMIR,
  /// With `reportPage`, a picture of the schedule, as one page of HTML.
  KernelArtifactReportPage,
} KernelArtifact;

/// The outcome of a compile. It owns all that is read from it.
typedef struct KernelProgram KernelProgram;

/// `source` is MLIR text or bytecode, and `options` may be null. The result is
/// never null.
KERNEL_API KernelProgram *kernelCompile(const char *source, size_t size,
                                        const KernelCompileOptions *options);
KERNEL_API KernelProgram *
kernelCompileSized(const char *source, size_t size,
                   const KernelCompileOptions *options, size_t optionsSize);
#define kernelCompile(...)                                                     \
  kernelCompileSized(__VA_ARGS__, sizeof(KernelCompileOptions))
KERNEL_API void kernelDestroyProgram(KernelProgram *program);

/// If not, there is no code, and at least one diagnostic is an error.
KERNEL_API bool kernelSucceeded(const KernelProgram *program);
/// An array of `count`, in the order in which they were raised. A program that
/// succeeded may have warnings and remarks.
KERNEL_API const KernelDiagnostic *
kernelGetDiagnostics(const KernelProgram *program, size_t *count);
/// One of those, or null past the last. Only this gives the fields that later
/// versions add.
KERNEL_API const KernelDiagnostic *
kernelGetDiagnostic(const KernelProgram *program, size_t index);
/// It ends in a null that `size` does not count, and is empty if it was not
/// made. `size` may be null.
KERNEL_API const char *kernelGetArtifact(const KernelProgram *program,
                                         KernelArtifact artifact, size_t *size);

/// The device that runs kernels on the CPU, on buffers in the host's memory.
KERNEL_API KernelDevice *kernelGetSimulator(void);

/// Differs between any two builds that might compile differently.
KERNEL_API const char *kernelGetBuildId(void);

#ifdef __cplusplus
}
#endif

#endif // KERNEL_C_COMPILER_H
