//===- Files.cpp - Reading inputs, and writing outputs whole --------------===//

#include "kernel/Tools/Files.h"

#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

using namespace kernelopt;
namespace fs = std::filesystem;

static Error describeErrno(const char *verb, const std::string &path) {
  return makeError(ErrorKind::Input,
                   std::string("cannot ") + verb + " '" + path +
                       "': " + std::generic_category().message(errno));
}

namespace {
class Descriptor {
public:
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() {
    int saved = errno;
    if (number >= 0)
      ::close(number);
    errno = saved;
  }

  /// Writes everything and closes, which is when some file systems complain.
  bool finish(std::string_view contents) {
    while (number >= 0 && !contents.empty()) {
      ssize_t written = write(number, contents.data(), contents.size());
      if (written < 0 && errno != EINTR)
        return false;
      contents.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return number >= 0 && ::close(std::exchange(number, -1)) == 0;
  }

  int number;
};

/// A complete copy of an output that waits beside its destination.
struct Staged {
  const Output *output;
  fs::path copy, destination;
};
} // namespace

Result<std::string> kernelopt::readFile(const std::string &path, size_t limit,
                                        std::string_view magic) {
  Descriptor file(path == "-" ? dup(STDIN_FILENO)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number < 0)
    return describeErrno("read", path);
  std::string contents;
  std::vector<char> chunk(1 << 16);
  while (contents.size() < limit &&
         (contents.size() < magic.size() || contents.starts_with(magic))) {
    ssize_t count = read(file.number, chunk.data(),
                         std::min(chunk.size(), limit - contents.size()));
    if (count == 0)
      break;
    if (count > 0)
      contents.append(chunk.data(), count);
    else if (errno != EINTR)
      return describeErrno("read", path);
  }
  return contents;
}

/// The file that `path` names, which need not exist. Nothing if the way leads
/// through /proc, as /dev/stdout's does: that is a file which is already open.
static std::optional<fs::path> followLinks(fs::path path) {
  constexpr int mostLinks = 40;
  std::error_code error;
  for (int links = 0; links < mostLinks && fs::is_symlink(path, error);
       ++links) {
    if (fs::canonical(path.parent_path(), error).string().starts_with("/proc/"))
      return std::nullopt;
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

static Status stage(const Output &output, std::vector<Staged> &staged,
                    std::vector<const Output *> &direct) {
  const char *path = output.path.c_str();
  struct stat old = {};
  bool exists = output.path != "-" && stat(path, &old) == 0;
  if (output.path != "-" && (exists ? access(path, W_OK) != 0
                                    : errno != ENOENT || output.path.empty()))
    return describeErrno("write", output.path);
  std::optional<fs::path> destination = followLinks(output.path);
  if (output.path == "-" || !destination || (exists && !S_ISREG(old.st_mode))) {
    direct.push_back(&output);
    return {};
  }

  for (unsigned attempt = 0;; ++attempt) {
    fs::path copy =
        destination->parent_path() / (".kernelopt-" + std::to_string(getpid()) +
                                      "-" + std::to_string(attempt));
    Descriptor file(
        open(copy.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.number < 0 && errno == EEXIST)
      continue;
    if (file.number >= 0)
      staged.push_back({&output, copy, *destination});
    if (file.number >= 0 && exists)
      fchmod(file.number, old.st_mode & 0777);
    return file.finish(output.contents) ? Status()
                                        : describeErrno("write", output.path);
  }
}

static Status stageAndCommit(const std::vector<Output> &outputs,
                             std::vector<Staged> &staged) {
  std::vector<const Output *> direct;
  for (const Output &output : outputs)
    if (Status status = stage(output, staged, direct); status.failed())
      return status;
  for (const Output *output : direct) {
    Descriptor file(
        output->path == "-"
            ? dup(STDOUT_FILENO)
            : open(output->path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file.finish(output->contents))
      return describeErrno("write", output->path);
  }
  for (const Staged &file : staged)
    if (rename(file.copy.c_str(), file.destination.c_str()) != 0)
      return describeErrno("write", file.output->path);
  return {};
}

Status kernelopt::writeFiles(const std::vector<Output> &outputs) {
  std::vector<Staged> staged;
  Status status = stageAndCommit(outputs, staged);
  if (status.failed())
    for (const Staged &file : staged)
      unlink(file.copy.c_str());
  return status;
}
