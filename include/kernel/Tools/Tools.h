//===- Tools.h - The command-line tools -----------------------------------===//
//
// Each is the whole of a process: it parses the flags, and returns the exit
// status.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_TOOLS_TOOLS_H
#define KERNEL_TOOLS_TOOLS_H

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((visibility("default"))) int kernelOptMain(int argc, char **argv);
__attribute__((visibility("default"))) int kernelCompileMain(int argc,
                                                             char **argv);
__attribute__((visibility("default"))) int kernelRunMain(int argc, char **argv);
__attribute__((visibility("default"))) int kernelLspServerMain(int argc,
                                                               char **argv);
/// What the C API starts for its compiles; see lib/CAPI/Server.h.
__attribute__((visibility("default"))) int kernelServerMain(int argc,
                                                            char **argv);

#ifdef __cplusplus
}
#endif

#endif // KERNEL_TOOLS_TOOLS_H
