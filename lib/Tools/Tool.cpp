//===- Tool.cpp - What the tools have in common ---------------------------===//

#include "Tool.h"

#include "kernel-c/Runtime.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Input/Parse.h"
#include "kernel/Isolation/Isolation.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <csignal>

using namespace mlir;
using namespace mlir::kernel;
using namespace kernelopt;
namespace cl = llvm::cl;

Exit mlir::kernel::conclude(const Status &status) {
  if (!status.failed())
    return Exit::Done;
  std::fflush(stdout);
  llvm::errs() << status.getError().message << "\n";
  switch (status.getError().kind) {
  case ErrorKind::Input:
  case ErrorKind::Device:
  case ErrorKind::Interrupted:
    break;
  case ErrorKind::Launch:
  case ErrorKind::NeedsGuards:
    return Exit::Refused;
  case ErrorKind::Fault:
    return Exit::Fault;
  }
  return Exit::BadInput;
}

int mlir::kernel::runTool(function_ref<Exit()> body) {
  // A write that fails is reported, and its staged files removed, as any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  Exit exit = Exit::Done;
  Status status = runIsolated([&] { exit = body(); });
  llvm::errs().clear_error();
  // After a crash, destructors could meet whatever the body left half done.
  if (status.failed())
    std::_Exit(int(conclude(status)));
  return int(exit);
}

CommandLine::CommandLine() {
  cl::SetVersionPrinter([](raw_ostream &stream) {
    stream << "kernelopt " << kernelGetVersion() << "\n";
  });
  for (auto [name, option] : cl::getRegisteredOptions())
    if (!llvm::is_contained({"help", "h", "version"}, name) &&
        !llvm::is_contained(foreign, option))
      foreign.push_back(option);
  for (cl::Option *option : foreign)
    option->removeArgument();
}

/// A library that was refused is still loaded, and if it holds a second LLVM
/// its destructors would destroy our LLVM's globals again.
static void exitUnlessLoaded(const Status &status) {
  if (status.failed())
    std::_Exit(int(conclude(status)));
}

void CommandLine::loadPlugins(int argc, char **argv) {
  exitUnlessLoaded(plugins.emplace().preload(argc, argv));
}

bool CommandLine::parse(int argc, char **argv, StringRef overview) {
  bool isValid =
      cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs());
  // The compiler looks some of them up.
  for (cl::Option *option : foreign)
    if (option->hasArgStr() &&
        !cl::getRegisteredOptions().contains(option->ArgStr))
      cl::getRegisteredOptions()[option->ArgStr] = option;
  if (isValid && plugins)
    exitUnlessLoaded(plugins->loadParsed());
  return isValid;
}

std::unique_ptr<MLIRContext> CommandLine::createContext() const {
  std::unique_ptr<MLIRContext> context = kernel::createContext();
  if (plugins)
    context->appendDialectRegistry(plugins->getDialects());
  return context;
}

CompileFlags::CompileFlags()
    : input(cl::Positional, cl::Required, cl::desc("<file>")),
      kernel("kernel", cl::desc("The kernel to use, of several in the file"),
             cl::value_desc("name")),
      architecture(
          "arch",
          cl::desc("The target: sm_80, sm_89, sm_90a, sm_100 or sm_120"),
          cl::value_desc("name")),
      sharedBytes("shared-bytes",
                  cl::desc("The shared memory of a block, where the GPU has "
                           "less than its target"),
                  cl::value_desc("bytes")),
      unproved("unproved",
               cl::desc("What becomes of an access that cannot be proved"),
               cl::init(Unproved::Error), getUnprovedValues()),
      races("races", cl::desc("Prove that blocks do not race"),
            cl::init(Races::Ignore), getRacesValues()),
      forceReuse(
          "force-reuse",
          cl::desc(
              "Use the least shared memory, whatever barriers that costs")),
      remarks("remarks", cl::desc("Remark on buffers and barriers")) {}

CompileOptions CompileFlags::get() const {
  return {.kernel = kernel,
          .architecture = architecture,
          .sharedBytes = sharedBytes,
          .unproved = unproved,
          .races = races,
          .forceReuse = forceReuse,
          .remarks = remarks};
}

Result<Source> Source::read(const std::string &path) {
  // One byte past the limit is enough for the parser to refuse.
  Result<std::string> contents = readFile(path, limits::fileBytes + 1);
  if (contents.failed())
    return std::move(contents.getError());
  return Source{path == "-" ? "<stdin>" : path,
                isCubin(*contents) ? *contents : cleanSource(*contents)};
}

DiagnosticPrinter::DiagnosticPrinter(MLIRContext &context, const Source &source)
    : source(source), handler(&context, [this](Diagnostic &diagnostic) {
        std::string lastPlace;
        for (const Message &message : getMessages(diagnostic)) {
          std::string place = message.location.getPrefix();
          print(message, /*quote=*/place != lastPlace);
          lastPlace = place;
        }
      }) {}

void DiagnosticPrinter::print(const Message &message, bool quote) {
  llvm::errs() << message.format() + "\n";
  const SourceLocation &place = message.location;
  if (!quote || place.file != source.name ||
      isBytecode(llvm::MemoryBufferRef(source.contents, "")))
    return;
  if (lines.empty())
    StringRef(source.contents).split(lines, '\n');
  if (place.line == 0 || place.line > lines.size() || place.column == 0)
    return;

  // Nobody is helped by a line of a megabyte, or of a file that is not text.
  constexpr size_t longest = 400;
  StringRef line = lines[place.line - 1];
  if (line.empty() || line.size() > longest ||
      llvm::any_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; }))
    return;
  std::string indent;
  for (char c : line.take_front(place.column - 1))
    if ((c & 0xc0) != 0x80) // Not the tail of a UTF-8 character.
      indent += c == '\t' ? '\t' : ' ';
  llvm::errs() << (line + "\n" + indent + "^\n").str();
}
