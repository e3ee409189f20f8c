//===- Files.h - Reading inputs, and writing outputs whole ----------------===//

#ifndef KERNEL_TOOLS_FILES_H
#define KERNEL_TOOLS_FILES_H

#include "kernel/Runtime/Error.h"

#include <vector>

namespace kernelopt {

/// At most `limit` bytes of a file, a pipe or, for "-", standard input. It
/// stops early if the file does not begin with `magic`.
Result<std::string> readFile(const std::string &path, size_t limit,
                             std::string_view magic = "");

struct Output {
  /// "-" is standard output.
  std::string path;
  std::string contents;
};

/// Writes each regular file beside its destination, and renames them only once
/// all outputs are written, so a failure changes none. A symbolic link keeps
/// pointing at its file; a device or a pipe is written directly.
Status writeFiles(const std::vector<Output> &outputs);

} // namespace kernelopt

#endif // KERNEL_TOOLS_FILES_H
