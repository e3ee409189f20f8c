//===- Messages.cpp - Diagnostics as data ---------------------------------===//

#include "kernel/Input/Messages.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::kernel;

kernelopt::SourceLocation mlir::kernel::getSourceLocation(Location location) {
  auto place = location->findInstanceOf<FileLineColRange>();
  if (!place)
    return {};
  return {place.getFilename().str(), place.getStartLine(),
          place.getStartColumn()};
}

StringRef Message::getTag() const {
  StringRef tag = StringRef(text).rsplit(" [").second;
  bool isTag =
      severity != DiagnosticSeverity::Note && tag.consume_back("]") &&
      llvm::all_of(tag, [](char c) { return llvm::isLower(c) || c == '-'; });
  return isTag ? tag : "";
}

std::string Message::format() const {
  const char *kind = severity == DiagnosticSeverity::Error     ? "error: "
                     : severity == DiagnosticSeverity::Warning ? "warning: "
                     : severity == DiagnosticSeverity::Remark  ? "remark: "
                                                               : "note: ";
  return location.getPrefix() + kind + text;
}

/// The lines of a chain of calls, innermost first.
static void collectFrames(Location location,
                          std::vector<kernelopt::SourceLocation> &frames) {
  constexpr size_t most = 16;
  if (frames.size() == most)
    return;
  if (auto named = dyn_cast<NameLoc>(location))
    return collectFrames(named.getChildLoc(), frames);
  if (auto part = dyn_cast<FusedLoc>(location);
      part && part.getLocations().size() == 1)
    return collectFrames(part.getLocations().front(), frames);
  if (auto call = dyn_cast<CallSiteLoc>(location)) {
    collectFrames(call.getCallee(), frames);
    return collectFrames(call.getCaller(), frames);
  }
  if (kernelopt::SourceLocation frame = getSourceLocation(location); frame.line)
    frames.push_back(frame);
}

std::vector<Message> mlir::kernel::getMessages(Diagnostic &diagnostic) {
  std::vector<Message> messages = {{diagnostic.getSeverity(),
                                    getSourceLocation(diagnostic.getLocation()),
                                    diagnostic.str()}};
  std::vector<kernelopt::SourceLocation> frames;
  collectFrames(diagnostic.getLocation(), frames);
  for (size_t frame = 1; frame < frames.size(); ++frame)
    messages.push_back(
        {DiagnosticSeverity::Note, frames[frame], "called from here"});
  for (Diagnostic &note : diagnostic.getNotes())
    messages.push_back({DiagnosticSeverity::Note,
                        getSourceLocation(note.getLocation()), note.str()});
  return messages;
}
