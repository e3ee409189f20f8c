//===- Tool.h - What the tools have in common -----------------------------===//

#ifndef KERNEL_LIB_TOOLS_TOOL_H
#define KERNEL_LIB_TOOLS_TOOL_H

#include "Plugins.h"
#include "kernel/Driver/Compile.h"
#include "kernel/Tools/Files.h"
#include "llvm/Support/CommandLine.h"

namespace mlir::kernel {

/// The exit statuses.
enum class Exit { Done = 0, BadInput = 1, Refused = 2, Fault = 3 };

/// Prints an error, if there is one, and gives the exit status for it.
Exit conclude(const kernelopt::Status &status);

/// Runs the body of a tool's `main`.
int runTool(function_ref<Exit()> body);

/// The flags of a tool are the options made while this lives. The hundreds that
/// LLVM makes for itself are neither shown nor accepted.
class CommandLine {
public:
  CommandLine();
  /// Comes before any option is made that lists the passes. A plugin that
  /// cannot be loaded ends the process, here or in `parse`.
  void loadPlugins(int argc, char **argv);
  bool parse(int argc, char **argv, StringRef overview);
  /// A context with our dialects, and those of the plugins.
  std::unique_ptr<MLIRContext> createContext() const;

private:
  std::vector<llvm::cl::Option *> foreign;
  std::optional<Plugins> plugins;
};

/// The flags that `kernel-compile` and `kernel-run` share.
struct CompileFlags {
  CompileFlags();
  CompileOptions get() const;

  llvm::cl::opt<std::string> input, kernel, architecture;
  llvm::cl::opt<int64_t> sharedBytes;
  llvm::cl::opt<Unproved> unproved;
  llvm::cl::opt<Races> races;
  llvm::cl::opt<bool> forceReuse, remarks;
};

struct Source {
  static kernelopt::Result<Source> read(const std::string &path);

  std::string name;
  /// Clean text, bytecode or a cubin.
  std::string contents;
};

/// Prints a context's diagnostics while it lives, each under its source line.
class DiagnosticPrinter {
public:
  DiagnosticPrinter(MLIRContext &context, const Source &source);

private:
  void print(const Message &message, bool quote);

  const Source &source;
  SmallVector<StringRef> lines;
  ScopedDiagnosticHandler handler;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TOOLS_TOOL_H
