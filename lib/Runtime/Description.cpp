//===- Description.cpp - Finding kernels, and their place in code ---------===//

#include "kernel/Runtime/Description.h"

using namespace kernelopt;

Result<const KernelDescription *>
ProgramDescription::find(std::string_view name) const {
  if (kernels.empty())
    return makeError(ErrorKind::Input, "the program has no kernel");
  if (name.empty() && kernels.size() == 1)
    return &kernels.front();
  std::string choices;
  for (const KernelDescription &kernel : kernels) {
    if (kernel.name == name)
      return &kernel;
    choices += (choices.empty() ? "" : ", ") + kernel.name;
  }
  if (name.empty())
    return makeError(ErrorKind::Input,
                     "the program has several kernels; name one of " + choices);
  return makeError(ErrorKind::Input, "there is no kernel '" +
                                         std::string(name) +
                                         "'; the choices are " + choices);
}

static constexpr std::string_view opening = "// kernelopt launch description";
static constexpr std::string_view closing = "// end of launch description";

std::string kernelopt::embedDescription(const ProgramDescription &program,
                                        std::string_view code) {
  // Lines break only between JSON's tokens, where white space means nothing.
  constexpr size_t lineLength = 72;
  std::string text = std::string(opening) + "\n// ";
  size_t lineStart = text.size();
  bool inString = false, isEscaped = false;
  for (char c : toJSON(program)) {
    text += c;
    inString ^= c == '"' && !isEscaped;
    isEscaped = c == '\\' && !isEscaped;
    if (c == ',' && !inString && text.size() - lineStart >= lineLength) {
      text += "\n// ";
      lineStart = text.size();
    }
  }
  text.append("\n").append(closing).append("\n");
  return isCubin(code) ? std::string(code) + "\n" + text : text.append(code);
}

bool kernelopt::isCubin(std::string_view code) {
  return code.starts_with("\177ELF");
}

bool kernelopt::isGpuCode(std::string_view code) {
  return code.starts_with(opening) || isCubin(code);
}

Result<ProgramDescription>
kernelopt::extractDescription(std::string_view code) {
  if (isCubin(code)) {
    // The driver is not told a cubin's size, so it must never see a short one.
    size_t start = code.rfind("\n" + std::string(opening) + "\n");
    if (start == std::string_view::npos)
      return makeError(ErrorKind::Input,
                       "the cubin does not end in a launch description; it is "
                       "cut short, or kernelopt did not write it");
    code.remove_prefix(start + 1);
  }
  if (!code.starts_with(opening))
    return makeError(ErrorKind::Input,
                     "the PTX does not begin with a launch description");
  std::string json;
  for (size_t end = code.find('\n'); end != std::string_view::npos;) {
    code.remove_prefix(end + 1);
    end = code.find('\n');
    if (code.starts_with(closing))
      return parseDescription(json);
    if (!code.starts_with("//"))
      break;
    json += code.substr(0, end).substr(2);
  }
  return makeError(ErrorKind::Input, "the launch description is cut short");
}
