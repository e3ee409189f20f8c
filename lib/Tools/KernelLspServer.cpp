//===- KernelLspServer.cpp - MLIR's language server, for our dialects -----===//

#include "kernel/Tools/Tools.h"

#include "Tool.h"

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

using namespace mlir;
using namespace mlir::kernel;

int kernelLspServerMain(int argc, char **argv) {
  return runTool([&] {
    // The server adds its own flags, and parses them.
    CommandLine commandLine;
    DialectRegistry registry;
    registerDialects(registry);
    return succeeded(MlirLspServerMain(argc, argv, registry)) ? Exit::Done
                                                              : Exit::BadInput;
  });
}
