//===- Compiler.h - Compiling kernels from C ------------------------------===//
//
// These functions are in libkernelopt.so. Bad input never ends the process, and
// any function may be called from several threads at once.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_C_COMPILER_H
#define KERNEL_C_COMPILER_H

#include "kernel-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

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
  const char *message;
  /// "out-of-bounds", or empty.
  const char *tag;
} KernelDiagnostic;

typedef enum {
  /// What `kernelLoad` takes.
  KernelArtifactCode,
  KernelArtifactDescription,
  KernelArtifactReport,
  /// All diagnostics, as the tools print them.
  KernelArtifactDiagnostics,
  /// With `keepStages`, the IR of each stage that was reached.
  KernelArtifactCheckedIR,
  KernelArtifactScheduledIR,
  KernelArtifactLoweredIR,
  KernelArtifactNVVMIR,
} KernelArtifact;

/// The outcome of a compile. It owns all that is read from it.
typedef struct KernelProgram KernelProgram;

/// `source` is MLIR text or bytecode, and `options` may be null. The result is
/// never null. Bytecode is read in a child process.
KERNEL_API KernelProgram *kernelCompile(const char *source, size_t size,
                                        const KernelCompileOptions *options);
KERNEL_API void kernelDestroyProgram(KernelProgram *program);

KERNEL_API bool kernelSucceeded(const KernelProgram *program);
KERNEL_API const KernelDiagnostic *
kernelGetDiagnostics(const KernelProgram *program, size_t *count);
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
