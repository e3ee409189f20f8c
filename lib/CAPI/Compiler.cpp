//===- Compiler.cpp - Compiling kernels from C ----------------------------===//

#include "kernel-c/Compiler.h"

#include "Handles.h"
#include "kernel/Audit/Audit.h"
#include "kernel/Simulator/Simulator.h"
#include "kernel/Target/Assemble.h"
#include "kernel/Target/Compile.h"
#include "kernel/Target/Isolation.h"
#include "kernel/Target/Parse.h"
#include "kernel/Target/ReportPage.h"

using namespace mlir;
using namespace mlir::kernel;

static_assert(int(DiagnosticSeverity::Warning) == KernelSeverityWarning &&
              int(DiagnosticSeverity::Error) == KernelSeverityError &&
              int(DiagnosticSeverity::Remark) == KernelSeverityRemark);
static_assert(KernelArtifactCheckedIR + int(Stage::NVVM) ==
              KernelArtifactNVVMIR);

struct KernelProgram {
  bool succeeded = false;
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
          .unproved = options.guardUnproved ? Unproved::Guard : Unproved::Error,
          .optimistic = options.optimistic,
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
                        const KernelCompileOptions &options, bool audit) {
  if (audit && !options.forSimulator)
    return addError(result, makeError(kernelopt::ErrorKind::Input,
                                      "only the simulator runs an audit"));
  if (options.cubin && options.forSimulator)
    return addError(result, makeError(kernelopt::ErrorKind::Input,
                                      "the simulator cannot run a cubin"));
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler handler(context.get(), [&](Diagnostic &diagnostic) {
    llvm::append_range(result.messages, getMessages(diagnostic));
  });
  std::string contents = cleanSource(source);
  StringRef name = options.sourceName ? options.sourceName : "<source>";
  OwningOpRef<ModuleOp> module = parseSource(contents, name, *context);
  if (!module)
    return;
  auto keep = [&](Stage stage, ModuleOp ir) {
    if (options.keepStages)
      llvm::raw_string_ostream(
          result.artifacts[KernelArtifactCheckedIR + int(stage)])
          << ir << "\n";
  };
  FailureOr<Program> program =
      audit ? compileForAudit(*module, convert(options), keep)
            : compile(*module, convert(options),
                      options.forSimulator ? CodeKind::Lowered : CodeKind::PTX,
                      keep);
  if (failed(program))
    return;
  if (options.cubin) {
    kernelopt::Result<std::string> cubin =
        assemble(program->code, program->description,
                 options.ptxas ? options.ptxas : "");
    if (cubin.failed())
      return addError(result, cubin.getError());
    program->code = std::move(*cubin);
  }
  if (options.reportPage)
    result.artifacts[KernelArtifactReportPage] =
        writeReportPage(program->report, name, contents);
  result.artifacts[KernelArtifactCode] = std::move(program->code);
  result.artifacts[KernelArtifactDescription] = toJSON(program->description);
  result.artifacts[KernelArtifactReport] = std::move(program->report);
  result.succeeded = true;
}

static KernelProgram *makeProgram(const char *source, size_t size,
                                  const KernelCompileOptions *options,
                                  bool audit) {
  auto *program = new KernelProgram;
  kernelopt::Status status = runIsolated([&] {
    compileInto(*program, {source, source ? size : 0},
                options ? *options : KernelCompileOptions(), audit);
  });
  if (status.failed())
    addError(*program, status.getError());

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

KernelProgram *kernelCompile(const char *source, size_t size,
                             const KernelCompileOptions *options) {
  return makeProgram(source, size, options, /*audit=*/false);
}

KernelProgram *kernelCompileForAudit(const char *source, size_t size,
                                     const KernelCompileOptions *options) {
  return makeProgram(source, size, options, /*audit=*/true);
}

void kernelDestroyProgram(KernelProgram *program) { delete program; }

bool kernelSucceeded(const KernelProgram *program) {
  return program && program->succeeded;
}

const KernelDiagnostic *kernelGetDiagnostics(const KernelProgram *program,
                                             size_t *count) {
  if (count)
    *count = program ? program->diagnostics.size() : 0;
  return program ? program->diagnostics.data() : nullptr;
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
