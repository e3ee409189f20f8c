//===- Parse.cpp - Reading text or bytecode within the limits -------------===//

#include "kernel/Target/Parse.h"

#include "InputLimits.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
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

/// Destroying ops from the outside in takes time quadratic in their depth.
static void eraseInnermostFirst(Block &top) {
  top.dropAllReferences();
  std::vector<Operation *> ops;
  for (Operation &op : top)
    ops.push_back(&op);
  for (size_t next = 0; next < ops.size(); ++next)
    for (Region &region : ops[next]->getRegions())
      for (Operation &child : region.getOps())
        ops.push_back(&child);
  for (Operation *op : llvm::reverse(ops))
    op->erase();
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
  bool isText = !holdsBytecode(contents);
  if (auto excess = isText ? findExcessInText(contents)
                           : findExcessInBytecode(contents)) {
    report(isText ? locate(contents, excess->offset, name, context) : start,
           Tag::Limit, excess->message);
    return nullptr;
  }

  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(contents, name), SMLoc());
  Block top;
  ParserConfig config(&context, /*verifyAfterParse=*/isText);
  if (failed(readTagged(
          context, [&] { return parseSourceFile(sources, &top, config); })))
    return nullptr;
  if (isText)
    return detail::constructContainerOpForParserIfNecessary<ModuleOp>(
        &top, &context, start);

  for (Operation &op : top) {
    if (std::optional<Excess> excess = findExcessInModule(&op)) {
      report(start, Tag::Limit, excess->message);
      eraseInnermostFirst(top);
      return nullptr;
    }
  }
  auto module = detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &top, &context, start);
  if (!module || failed(verify(*module)))
    return nullptr;
  return module;
}
