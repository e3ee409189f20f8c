//===- KernelOpt.cpp - Runs passes and prints the IR ----------------------===//
//
// It has the flags of mlir-opt. It does not use MlirOptMain, which would parse
// without our limits, and would empty the output before it could fail.
//
//===----------------------------------------------------------------------===//

#include "kernel/Tools/Tools.h"

#include "Inspection.h"
#include "PassStatistics.h"
#include "Tool.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Input/Parse.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/Timing.h"
#include "mlir/Support/ToolUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::kernel;
namespace cl = llvm::cl;

namespace {
class OptTool {
public:
  explicit OptTool(const CommandLine &commandLine) : commandLine(commandLine) {}

  Exit run() {
    if (listPasses) {
      printRegisteredPasses();
      return Exit::Done;
    }
    if (showDialects) {
      llvm::outs() << "Available Dialects: "
                   << llvm::join(
                          commandLine.createContext()->getAvailableDialects(),
                          ",")
                   << "\n";
      return Exit::Done;
    }
    kernelopt::Result<Source> source = Source::read(input);
    if (source.failed())
      return conclude(source.getError());
    std::string text;
    llvm::raw_string_ostream stream(text);
    bool isSplit =
        splitInput && source->contents.size() <= size_t(limits::fileBytes);
    bool isDone = succeeded(isSplit ? processPieces(*source, stream)
                                    : process(*source, stream));
    // The pieces that did work are still of use to a test that reads them.
    if (isDone || (isSplit && output == "-"))
      isDone &= conclude(kernelopt::writeFiles({{output, std::move(text)}})) ==
                Exit::Done;
    return isDone ? Exit::Done : Exit::BadInput;
  }

private:
  LogicalResult processPieces(const Source &source, raw_ostream &stream) {
    return splitAndProcessBuffer(
        llvm::MemoryBuffer::getMemBuffer(source.contents, source.name),
        [&](std::unique_ptr<llvm::MemoryBuffer> piece,
            const llvm::MemoryBufferRef &whole, raw_ostream &out) {
          // Empty lines in place of the earlier pieces keep the line numbers.
          size_t lines =
              whole.getBuffer()
                  .take_front(piece->getBufferStart() - whole.getBufferStart())
                  .count('\n');
          return process({source.name,
                          std::string(lines, '\n') + piece->getBuffer().str()},
                         out);
        },
        stream, kDefaultSplitMarker, emitBytecode ? "" : kDefaultSplitMarker);
  }

  LogicalResult process(const Source &source, raw_ostream &stream) {
    std::unique_ptr<MLIRContext> context = commandLine.createContext();
    context->allowUnregisteredDialects(allowUnregistered);
    if (!verifyDiagnostics) {
      DiagnosticPrinter printer(*context, source);
      return transform(source, *context, stream);
    }
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBuffer(source.contents, source.name),
        SMLoc());
    SourceMgrDiagnosticVerifierHandler verifier(sources, context.get());
    (void)transform(source, *context, stream);
    return verifier.verify();
  }

  LogicalResult transform(const Source &source, MLIRContext &context,
                          raw_ostream &stream) {
    PassManager passes(&context, ModuleOp::getOperationName(),
                       PassManager::Nesting::Implicit);
    passes.enableVerifier(verifyEach);
    statistics.apply(passes);
    applyDefaultTimingPassManagerCLOptions(passes);
    auto complain = [&](const Twine &message) -> LogicalResult {
      return emitError(UnknownLoc::get(&context), message);
    };
    if (failed(applyPassManagerCLOptions(passes)) ||
        failed(pipeline.addToPipeline(passes, complain)))
      return failure();
    OwningOpRef<ModuleOp> module =
        parseSource(source.contents, source.name, context);
    auto announce = [](StringRef needed, StringRef by) {
      llvm::errs() << "kernel-opt: adding --" << needed << ", which --" << by
                   << " needs\n";
    };
    if (!module || failed(addPrerequisites(passes, *module, announce)))
      return failure();
    if (dumpPipeline) {
      passes.printAsTextualPipeline(llvm::errs());
      llvm::errs() << "\n";
    }
    if (failed(passes.run(*module)))
      return failure();
    if (emitBytecode)
      return writeBytecodeToFile(*module, stream);
    module->print(stream);
    stream << "\n";
    return success();
  }

  const CommandLine &commandLine;
  cl::opt<std::string> input{cl::Positional, cl::desc("<file>"), cl::init("-")};
  cl::opt<std::string> output{"o", cl::desc("Where the IR goes"),
                              cl::value_desc("file"), cl::init("-")};
  cl::opt<bool> splitInput{
      "split-input-file",
      cl::desc("Treat each piece between '// -----' lines as a file")};
  cl::opt<bool> verifyDiagnostics{
      "verify-diagnostics",
      cl::desc("Compare diagnostics with expected-* comments")};
  cl::opt<bool> verifyEach{"verify-each",
                           cl::desc("Run the verifier after each pass"),
                           cl::init(true)};
  cl::opt<bool> emitBytecode{"emit-bytecode",
                             cl::desc("Write bytecode rather than text")};
  cl::opt<bool> allowUnregistered{"allow-unregistered-dialect",
                                  cl::desc("Parse ops of unknown dialects")};
  cl::opt<bool> listPasses{"list-passes", cl::desc("List the passes and exit")};
  cl::opt<bool> showDialects{"show-dialects",
                             cl::desc("List the dialects and exit")};
  cl::opt<bool> dumpPipeline{"dump-pass-pipeline",
                             cl::desc("Print the passes that will run")};
  cl::opt<bool> isSerial{"mlir-disable-threading",
                         cl::desc("Accepted; passes always run on one thread")};
  PassStatisticsFlags statistics;
  PassPipelineCLParser pipeline{"", "Passes and pipelines to run", "p"};
};
} // namespace

int kernelOptMain(int argc, char **argv) {
  return runTool([&] {
    CommandLine commandLine;
    registerPassesAndPipelines();
    registerAsmPrinterCLOptions();
    registerPassManagerCLOptions();
    registerDefaultTimingManagerCLOptions();
    commandLine.loadPlugins(argc, argv);
    OptTool tool(commandLine);
    InspectionFlags inspection;
    return commandLine.parse(argc, argv,
                             "Runs kernelopt's passes, and prints the IR")
               ? inspection.watch([&] { return tool.run(); })
               : Exit::BadInput;
  });
}
