//===- Error.cpp - Failures as values -------------------------------------===//

#include "kernel/Runtime/Error.h"

using namespace kernelopt;

std::string SourceLocation::getPrefix() const {
  if (line == 0)
    return "";
  return file + ":" + std::to_string(line) + ":" + std::to_string(column) +
         ": ";
}

Error kernelopt::makeError(ErrorKind kind, const std::string &text,
                           const SourceLocation &location,
                           const std::string &tag) {
  std::string message = location.getPrefix() + "error: " + text;
  if (!tag.empty())
    message += " [" + tag + "]";
  return {kind, std::move(message), tag, location};
}
