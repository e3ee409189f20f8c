//===- Parse.cpp - Reading text or bytecode within the limits -------------===//

#include "kernel/Input/Parse.h"

#include "Attributes.h"
#include "InputLimits.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"
#include "kernel/Isolation/Isolation.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::kernel;

static bool holdsBytecode(StringRef contents) {
  return isBytecode(llvm::MemoryBufferRef(contents, ""));
}

std::string mlir::kernel::cleanSource(StringRef contents) {
  // What is too long stays so, for `parseSource` to refuse.
  if (holdsBytecode(contents) || contents.size() > size_t(limits::fileBytes))
    return contents.str();
  ArrayRef<char> bytes(contents.data(), contents.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(bytes) && bytes.size() % 2 == 0 &&
      llvm::convertUTF16ToUTF8String(bytes, converted))
    contents = converted;
  contents.consume_front("\xEF\xBB\xBF");

  std::string clean;
  clean.reserve(contents.size());
  char previous = '\0';
  for (char c : contents)
    if (std::exchange(previous, c) != '\r' || c != '\n')
      clean += c == '\r' ? '\n' : c;
  return clean;
}

static Location locate(StringRef text, size_t offset, StringRef name,
                       MLIRContext &context) {
  StringRef before = text.take_front(offset);
  size_t lineStart = before.rfind('\n') + 1;
  return FileLineColLoc::get(&context, name, before.count('\n') + 1,
                             offset - lineStart + 1);
}

/// Whether MLIR's message is about an op, type or dialect that it does not
/// know.
static bool isAboutUnknownName(StringRef message) {
  return message.contains("unregistered") || message.contains("' is unknown") ||
         message.contains("' not found for custom op");
}

/// Runs one of MLIR's readers, and tags its complaints about unknown names.
static LogicalResult readTagged(MLIRContext &context,
                                function_ref<LogicalResult()> read) {
  std::optional<std::pair<Location, std::string>> unknown;
  LogicalResult result = failure();
  {
    ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
      std::string message = diagnostic.str();
      if (diagnostic.getSeverity() != DiagnosticSeverity::Error ||
          !isAboutUnknownName(message))
        return failure();
      if (!unknown)
        unknown.emplace(diagnostic.getLocation(), message);
      return success();
    });
    result = read();
  }
  if (!unknown)
    return result;
  // The rest is advice for those who write MLIR tools.
  StringRef what = StringRef(unknown->second)
                       .split(". If this is")
                       .first.split(" (tried")
                       .first.trim();
  report(unknown->first, Tag::Unsupported, what).attachNote()
      << "a kernel is made of the kernel, arith, math and scf dialects, with "
         "func.func for helpers";
  return failure();
}

static LogicalResult readInto(Block &block, StringRef contents, StringRef name,
                              const ParserConfig &config) {
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(contents, name), SMLoc());
  return readTagged(*config.getContext(),
                    [&] { return parseSourceFile(sources, &block, config); });
}

static constexpr StringLiteral errorMark = "error: ";

/// The text of bytecode, with its locations; or `errorMark` and what is wrong.
/// It runs in a child process, which is why `top` need not be destroyed.
static std::string disassemble(StringRef bytecode, MLIRContext &context,
                               Block &top) {
  std::string error;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (error.empty())
      error = errorMark.str() + diagnostic.str();
  });
  auto isWithinLimits = [&](const std::optional<Excess> &excess) {
    if (excess)
      report(UnknownLoc::get(&context), Tag::Limit, excess->message);
    return !excess;
  };
  if (!isWithinLimits(findExcessInBytecode(bytecode)) ||
      failed(
          readInto(top, bytecode, "", {&context, /*verifyAfterParse=*/false})))
    return error.empty() ? errorMark.str() + "the bytecode is damaged" : error;

  std::string text;
  llvm::raw_string_ostream stream(text);
  for (Operation &op : top) {
    if (!isWithinLimits(findExcessInModule(&op)))
      return error;
    op.print(stream, OpPrintingFlags().enableDebugInfo());
  }
  return text;
}

OwningOpRef<ModuleOp> mlir::kernel::parseSource(StringRef contents,
                                                StringRef name,
                                                MLIRContext &context) {
  Location start = FileLineColLoc::get(&context, name, 1, 1);
  if (contents.size() > size_t(limits::fileBytes)) {
    report(start, Tag::Limit,
           "the file is larger than " + Twine(limits::fileBytes >> 20) +
               " MiB");
    return nullptr;
  }

  // MLIR's reader of bytecode trusts the counts in it, and a damaged one can
  // make it write out of bounds. So this process only ever parses text.
  Block top;
  std::string disassembly;
  if (holdsBytecode(contents)) {
    unsigned seconds = 1 + (contents.size() >> 19);
    disassembly = runInChild(seconds, [&] {
                    return disassemble(contents, context, top);
                  }).value_or(errorMark.str() + "the bytecode is damaged");
    contents = disassembly;
    if (contents.consume_front(errorMark)) {
      emitError(start, contents);
      return nullptr;
    }
  }
  if (std::optional<Excess> excess = findExcessInText(contents)) {
    report(locate(contents, excess->offset, name, context), Tag::Limit,
           excess->message);
    return nullptr;
  }
  if (failed(readInto(top, contents, name, {&context})))
    return nullptr;
  OwningOpRef<ModuleOp> module =
      detail::constructContainerOpForParserIfNecessary<ModuleOp>(&top, &context,
                                                                 start);
  if (!module || failed(readStages(*module)))
    return nullptr;
  warnOfAttributes(*module);
  return module;
}
