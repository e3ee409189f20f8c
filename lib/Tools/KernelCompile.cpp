//===- KernelCompile.cpp - Writes PTX or a cubin, and reports -------------===//

#include "kernel/Tools/Tools.h"

#include "Inspection.h"
#include "Tool.h"
#include "kernel/Input/Parse.h"
#include "kernel/Report/ReportPage.h"
#include "kernel/Target/Assemble.h"

using namespace mlir;
using namespace mlir::kernel;
namespace cl = llvm::cl;

namespace {
class CompileTool {
public:
  explicit CompileTool(const CommandLine &commandLine)
      : commandLine(commandLine) {}

  Exit run() {
    kernelopt::Result<Source> source = Source::read(flags.input);
    if (source.failed())
      return conclude(source.getError());
    std::unique_ptr<MLIRContext> context = commandLine.createContext();
    DiagnosticPrinter printer(*context, *source);
    OwningOpRef<ModuleOp> module =
        parseSource(source->contents, source->name, *context);
    if (!module)
      return Exit::BadInput;
    CompileOptions options = flags.get();
    if (!reports.empty() && !flags.races.getNumOccurrences())
      options.races = Races::Report;
    FailureOr<Program> program = compile(*module, options, CodeKind::PTX);
    if (failed(program))
      return Exit::BadInput;
    auto isPage = [](StringRef path) { return path.ends_with(".html"); };
    std::vector<ThreadUsage> usage;
    if (llvm::any_of(reports, isPage))
      usage = measureUsage(program->code, program->description, ptxas);
    if (StringRef(output).ends_with(".cubin")) {
      kernelopt::Result<std::string> cubin =
          assemble(program->code, program->description, ptxas);
      if (cubin.failed())
        return conclude(cubin.getError());
      program->code = std::move(*cubin);
    }

    std::vector<kernelopt::Output> outputs = {
        {output, std::move(program->code)}};
    for (const std::string &path : reports)
      outputs.push_back(
          {path, isPage(path) ? writeReportPage(program->report, source->name,
                                                source->contents, usage)
                              : program->report});
    return conclude(kernelopt::writeFiles(outputs));
  }

private:
  const CommandLine &commandLine;
  CompileFlags flags;
  cl::opt<std::string> output{
      "o", cl::desc("Where the PTX goes; a *.cubin is assembled"),
      cl::value_desc("file"), cl::init("-")};
  cl::list<std::string> reports{
      "report", cl::desc("Where a report goes: JSON, or a picture for *.html"),
      cl::value_desc("file")};
  cl::opt<std::string> ptxas{
      "ptxas", cl::desc("The assembler, for a cubin or a picture"),
      cl::value_desc("program")};
};
} // namespace

int kernelCompileMain(int argc, char **argv) {
  return runTool([&] {
    CommandLine commandLine;
    commandLine.loadPlugins(argc, argv);
    CompileTool tool(commandLine);
    InspectionFlags inspection;
    return commandLine.parse(argc, argv, "Compiles kernels to PTX")
               ? inspection.watch([&] { return tool.run(); })
               : Exit::BadInput;
  });
}
