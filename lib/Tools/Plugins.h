//===- Plugins.h - Loading passes and dialects from shared libraries ------===//

#ifndef KERNEL_LIB_TOOLS_PLUGINS_H
#define KERNEL_LIB_TOOLS_PLUGINS_H

#include "kernel/Runtime/Error.h"
#include "mlir/IR/DialectRegistry.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/CommandLine.h"

namespace mlir::kernel {

/// `--load-pass-plugin` and `--load-dialect-plugin`, with MLIR's plugin ABI.
class Plugins {
public:
  /// Loads those that the command line names, before it is parsed, so that it
  /// can also hold the flags of their passes.
  kernelopt::Status preload(int argc, char **argv);
  /// Loads the rest, which only parsing finds: those of a response file.
  kernelopt::Status loadParsed();

  const DialectRegistry &getDialects() const { return dialects; }

private:
  using Flag = llvm::cl::list<std::string>;
  std::array<const Flag *, 2> getFlags() const {
    return {std::addressof(dialectPaths), std::addressof(passPaths)};
  }
  kernelopt::Status load(const Flag &flag, StringRef path);
  llvm::Error open(const Flag &flag, const std::string &file);

  Flag passPaths{"load-pass-plugin",
                 llvm::cl::desc("Load passes from a shared library"),
                 llvm::cl::value_desc("file")};
  Flag dialectPaths{"load-dialect-plugin",
                    llvm::cl::desc("Load dialects from a shared library"),
                    llvm::cl::value_desc("file")};
  /// A plugin that was loaded twice would add its hooks twice.
  llvm::StringSet<> loaded;
  DialectRegistry dialects;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TOOLS_PLUGINS_H
