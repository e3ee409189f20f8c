//===- Compiler.cpp - Compiling kernels from C ----------------------------===//

#include "kernel-c/Compiler.h"

#include "Handles.h"
#include "kernel/Simulator/Simulator.h"
#include "kernel/Target/Compile.h"
#include "kernel/Target/Isolation.h"
#include "kernel/Target/Parse.h"

using namespace mlir;
using namespace mlir::kernel;

static_assert(int(DiagnosticSeverity::Warning) == KernelSeverityWarning &&
              int(DiagnosticSeverity::Error) == KernelSeverityError &&
              int(DiagnosticSeverity::Remark) == KernelSeverityRemark);
static_assert(KernelArtifactCheckedIR + int(Stage::NVVM) ==
              KernelArtifactNVVMIR);

struct KernelProgram {
  bool succeeded = false;
  std::array<std::string, KernelArtifactNVVMIR + 1> artifacts;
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

static void compileInto(KernelProgram &result, StringRef source,
                        const KernelCompileOptions &options) {
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler handler(context.get(), [&](Diagnostic &diagnostic) {
    llvm::append_range(result.messages, getMessages(diagnostic));
  });
  OwningOpRef<ModuleOp> module = parseSource(
      cleanSource(source), options.sourceName ? options.sourceName : "<source>",
      *context);
  if (!module)
    return;
  auto keep = [&](Stage stage, ModuleOp ir) {
    if (options.keepStages)
      llvm::raw_string_ostream(
          result.artifacts[KernelArtifactCheckedIR + int(stage)])
          << ir << "\n";
  };
  FailureOr<Program> program =
      compile(*module, convert(options),
              options.forSimulator ? CodeKind::Lowered : CodeKind::PTX, keep);
  if (failed(program))
    return;
  result.artifacts[KernelArtifactCode] = std::move(program->code);
  result.artifacts[KernelArtifactDescription] = toJSON(program->description);
  result.artifacts[KernelArtifactReport] = std::move(program->report);
  result.succeeded = true;
}

KernelProgram *kernelCompile(const char *source, size_t size,
                             const KernelCompileOptions *options) {
  auto *program = new KernelProgram;
  kernelopt::Status status = runIsolated([&] {
    compileInto(*program, {source, size},
                options ? *options : KernelCompileOptions());
  });
  if (status.failed()) {
    StringRef text = status.getError().message;
    text.consume_front("error: ");
    program->messages.push_back({DiagnosticSeverity::Error, {}, text.str()});
  }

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
  return program->succeeded;
}

const KernelDiagnostic *kernelGetDiagnostics(const KernelProgram *program,
                                             size_t *count) {
  *count = program->diagnostics.size();
  return program->diagnostics.data();
}

const char *kernelGetArtifact(const KernelProgram *program,
                              KernelArtifact artifact, size_t *size) {
  bool exists = size_t(artifact) < program->artifacts.size();
  if (size)
    *size = exists ? program->artifacts[artifact].size() : 0;
  return exists ? program->artifacts[artifact].c_str() : "";
}

KernelDevice *kernelGetSimulator() {
  // Never destroyed: a kernel may be unloaded while the process exits.
  static kernelopt::Device *simulator = kernelopt::createSimulator().release();
  return wrap(simulator);
}
