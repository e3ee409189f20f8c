//===- Compiler.cpp - Compiling kernels from C ----------------------------===//

#include "kernel-c/Compiler.h"

#include "Handles.h"
#include "Server.h"
#include "kernel/Audit/Audit.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Driver/Compile.h"
#include "kernel/Input/Parse.h"
#include "kernel/Report/ReportPage.h"
#include "kernel/Simulator/Simulator.h"
#include "kernel/Target/Assemble.h"

using namespace mlir;
using namespace mlir::kernel;
using kernelopt::Packet;

static_assert(int(DiagnosticSeverity::Warning) == KernelSeverityWarning &&
              int(DiagnosticSeverity::Error) == KernelSeverityError &&
              int(DiagnosticSeverity::Remark) == KernelSeverityRemark);
static_assert(int(Races::Error) == KernelRacesError);
static_assert(KernelArtifactCheckedIR + int(Snapshot::NVVM) ==
              KernelArtifactNVVMIR);

// `kernelGetDiagnostics` gives an array of 0.1's structs, and so needs one of
// its own before they grow.
static_assert(sizeof(KernelDiagnostic) == 40);

// A field that is added must not fall in what an older caller left as padding.
static_assert(sizeof(KernelCompileOptions) ==
              offsetof(KernelCompileOptions, races) + sizeof(int64_t));

struct KernelProgram {
  std::array<std::string, KernelArtifactReportPage + 1> artifacts;
  std::vector<Message> messages;
  std::vector<std::string> tags;
  /// These point into `messages` and `tags`.
  std::vector<KernelDiagnostic> diagnostics;
};

static CompileOptions convert(const KernelCompileOptions &options) {
  return {.kernel = options.kernel ? options.kernel : "",
          .architecture = options.architecture ? options.architecture
                                               : CompileOptions().architecture,
          .sharedBytes = options.sharedBytes,
          .unproved = options.guardUnproved ? Unproved::Guard : Unproved::Error,
          .optimistic = options.optimistic,
          .launches = SmallVector<int64_t>(
              ArrayRef(options.launchNumbers, options.launchNumberCount)),
          .races = options.reportPage
                       ? std::max(Races(options.races), Races::Report)
                       : Races(options.races),
          .forceReuse = options.forceReuse,
          .remarks = options.remarks};
}

/// The first line of its message is the error, and the others are a note.
static void addError(KernelProgram &result, const kernelopt::Error &error) {
  auto [text, note] = StringRef(error.message).split("\nnote: ");
  text.consume_front("error: ");
  result.messages.push_back({DiagnosticSeverity::Error, {}, text.str()});
  if (!note.empty())
    result.messages.push_back({DiagnosticSeverity::Note, {}, note.str()});
}

static void compileInto(KernelProgram &result, StringRef source,
                        const KernelCompileOptions &options) {
  if (options.audit && !options.forSimulator)
    return addError(result, makeError(kernelopt::ErrorKind::Input,
                                      "only the simulator runs an audit"));
  if (options.races < KernelRacesIgnore || options.races > KernelRacesError)
    return addError(result, makeError(kernelopt::ErrorKind::Input,
                                      "the option `races` is no KernelRaces"));
  if (options.cubin && options.forSimulator)
    return addError(result, makeError(kernelopt::ErrorKind::Input,
                                      "the simulator cannot run a cubin"));
  CompileOptions converted = convert(options);
  if (options.check) {
    converted.check = CheckRequest::parse(options.check);
    if (!converted.check || options.audit)
      return addError(
          result, makeError(kernelopt::ErrorKind::Input,
                            options.audit ? "check mode cannot be audited"
                                          : "the option 'check' is malformed"));
    converted.check->findsRaces |= !options.forSimulator;
  }
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler handler(context.get(), [&](Diagnostic &diagnostic) {
    llvm::append_range(result.messages, getMessages(diagnostic));
  });
  std::string contents = cleanSource(source);
  StringRef name = options.sourceName ? options.sourceName : "<source>";
  OwningOpRef<ModuleOp> module = parseSource(contents, name, *context);
  if (!module)
    return;
  auto keep = [&](Snapshot stage, ModuleOp ir) {
    if (options.keepStages)
      llvm::raw_string_ostream(
          result.artifacts[KernelArtifactCheckedIR + int(stage)])
          << ir << "\n";
  };
  FailureOr<Program> program =
      options.audit
          ? compileForAudit(*module, converted, keep)
          : compile(*module, converted,
                    options.forSimulator ? CodeKind::Lowered : CodeKind::PTX,
                    keep);
  if (failed(program))
    return;
  std::string ptxas = options.ptxas ? options.ptxas : "";
  std::vector<ThreadUsage> usage;
  if (options.reportPage && !options.forSimulator && !options.audit)
    usage = measureUsage(program->code, program->description, ptxas);
  if (options.cubin) {
    kernelopt::Result<std::string> cubin =
        assemble(program->code, program->description, ptxas);
    if (cubin.failed())
      return addError(result, cubin.getError());
    program->code = std::move(*cubin);
  }
  if (options.reportPage)
    result.artifacts[KernelArtifactReportPage] =
        writeReportPage(program->report, name, contents, usage);
  result.artifacts[KernelArtifactCode] = std::move(program->code);
  result.artifacts[KernelArtifactDescription] = toJSON(program->description);
  result.artifacts[KernelArtifactReport] = std::move(program->report);
}

//===----------------------------------------------------------------------===//
// To the server and back
//===----------------------------------------------------------------------===//

/// A request is the source, the options' bytes, the launches' bytes, and then
/// each of these: its text with its terminator, or nothing for a null.
static constexpr std::array stringOptions = {
    &KernelCompileOptions::sourceName, &KernelCompileOptions::kernel,
    &KernelCompileOptions::architecture, &KernelCompileOptions::ptxas,
    &KernelCompileOptions::check};

static Packet makeRequest(StringRef source,
                          const KernelCompileOptions &options) {
  // One byte past the limit is enough for the parser to refuse.
  Packet request = {source.take_front(limits::fileBytes + 1).str(),
                    {reinterpret_cast<const char *>(&options), sizeof options}};
  request.emplace_back(
      reinterpret_cast<const char *>(options.launchNumbers),
      options.launchNumbers ? options.launchNumberCount * sizeof(int64_t) : 0);
  for (auto field : stringOptions)
    request.push_back(options.*field ? std::string(options.*field) + '\0' : "");
  return request;
}

/// A reply is the artifacts, and then these parts of each message.
enum MessagePart { Severity, File, Line, Column, Text, MessageParts };

static Packet answer(const Packet &request) {
  KernelCompileOptions options = {};
  std::memcpy(&options, request[1].data(), sizeof options);
  SmallVector<int64_t> launches(request[2].size() / sizeof(int64_t));
  std::memcpy(launches.data(), request[2].data(), request[2].size());
  options.launchNumbers = launches.data();
  options.launchNumberCount = launches.size();
  for (auto [field, text] :
       llvm::zip_equal(stringOptions, llvm::drop_begin(request, 3)))
    options.*field = text.empty() ? nullptr : text.c_str();
  KernelProgram program;
  compileInto(program, request[0], options);

  Packet reply(std::move_iterator(program.artifacts.begin()),
               std::move_iterator(program.artifacts.end()));
  for (const auto &[severity, location, text] : program.messages)
    llvm::append_values(reply, std::to_string(int(severity)), location.file,
                        std::to_string(location.line),
                        std::to_string(location.column), text);
  return reply;
}

static void readReply(KernelProgram &program,
                      MutableArrayRef<std::string> reply) {
  for (std::string &artifact : program.artifacts)
    artifact = std::move(reply.consume_front());
  for (; !reply.empty(); reply = reply.drop_front(MessageParts))
    program.messages.push_back({DiagnosticSeverity(std::stoi(reply[Severity])),
                                {reply[File], unsigned(std::stoul(reply[Line])),
                                 unsigned(std::stoul(reply[Column]))},
                                reply[Text]});
}

extern "C" KERNEL_API int kernelServerMain(int, char **) {
  kernelopt::serve(answer);
}

//===----------------------------------------------------------------------===//
// The API
//===----------------------------------------------------------------------===//

KernelProgram *(kernelCompile)(const char *source, size_t size,
                               const KernelCompileOptions *options) {
  return kernelCompileSized(source, size, options,
                            offsetof(KernelCompileOptions, audit));
}

KernelProgram *kernelCompileSized(const char *source, size_t size,
                                  const KernelCompileOptions *options,
                                  size_t optionsSize) {
  auto *program = new KernelProgram;
  kernelopt::Result<KernelCompileOptions> known =
      kernelopt::readSized(options, options ? optionsSize : 0, "options");
  kernelopt::Result<Packet> reply =
      known.failed() ? known.getError()
                     : kernelopt::askServer(
                           makeRequest({source, source ? size : 0}, *known));
  if (reply.failed())
    addError(*program, reply.getError());
  else
    readReply(*program, *reply);

  program->tags.reserve(program->messages.size());
  for (const Message &message : program->messages) {
    program->artifacts[KernelArtifactDiagnostics] += message.format() + "\n";
    program->diagnostics.push_back(
        {KernelSeverity(message.severity), wrap(message.location),
         message.text.c_str(),
         program->tags.emplace_back(message.getTag()).c_str()});
  }
  return program;
}

void kernelDestroyProgram(KernelProgram *program) { delete program; }

bool kernelSucceeded(const KernelProgram *program) {
  return program && !program->artifacts[KernelArtifactCode].empty();
}

const KernelDiagnostic *kernelGetDiagnostics(const KernelProgram *program,
                                             size_t *count) {
  if (count)
    *count = program ? program->diagnostics.size() : 0;
  return program ? program->diagnostics.data() : nullptr;
}

const KernelDiagnostic *kernelGetDiagnostic(const KernelProgram *program,
                                            size_t index) {
  return program && index < program->diagnostics.size()
             ? &program->diagnostics[index]
             : nullptr;
}

const char *kernelGetArtifact(const KernelProgram *program,
                              KernelArtifact artifact, size_t *size) {
  bool exists = program && size_t(artifact) < program->artifacts.size();
  if (size)
    *size = exists ? program->artifacts[artifact].size() : 0;
  return exists ? program->artifacts[artifact].c_str() : "";
}

KernelDevice *kernelGetSimulator() {
  // Never destroyed: a kernel may be unloaded while the process exits.
  static kernelopt::Device *simulator = kernelopt::createSimulator().release();
  return wrap(simulator);
}
