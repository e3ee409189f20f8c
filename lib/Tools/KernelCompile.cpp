//===- KernelCompile.cpp - Writes PTX and a report ------------------------===//

#include "kernel/Tools/Tools.h"

#include "Tool.h"
#include "kernel/Target/Parse.h"

using namespace mlir;
using namespace mlir::kernel;
namespace cl = llvm::cl;

namespace {
class CompileTool {
public:
  Exit run() {
    kernelopt::Result<Source> source = Source::read(flags.input);
    if (source.failed())
      return conclude(source.getError());
    std::unique_ptr<MLIRContext> context = createContext();
    DiagnosticPrinter printer(*context, *source);
    OwningOpRef<ModuleOp> module =
        parseSource(source->contents, source->name, *context);
    if (!module)
      return Exit::BadInput;
    FailureOr<Program> program = compile(*module, flags.get(), CodeKind::PTX);
    if (failed(program))
      return Exit::BadInput;

    std::vector<kernelopt::Output> outputs = {
        {output, std::move(program->code)}};
    if (report.getNumOccurrences())
      outputs.push_back({report, std::move(program->report)});
    return conclude(kernelopt::writeFiles(outputs));
  }

private:
  CompileFlags flags;
  cl::opt<std::string> output{"o", cl::desc("Where the PTX goes"),
                              cl::value_desc("file"), cl::init("-")};
  cl::opt<std::string> report{"report",
                              cl::desc("Where the report goes, as JSON"),
                              cl::value_desc("file")};
};
} // namespace

int kernelCompileMain(int argc, char **argv) {
  return runTool([&] {
    CommandLine commandLine;
    CompileTool tool;
    return commandLine.parse(argc, argv, "Compiles kernels to PTX")
               ? tool.run()
               : Exit::BadInput;
  });
}
