//===- Assemble.cpp - From PTX to a cubin ---------------------------------===//

#include "kernel/Target/Assemble.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <fstream>

using namespace kernelopt;
namespace fs = llvm::sys::fs;

static Error refuse(const std::string &why) {
  return makeError(ErrorKind::Input, "cannot make a cubin: " + why);
}

static Result<std::string> findPtxas(const std::string &chosen) {
  if (!chosen.empty()) {
    auto found = llvm::sys::findProgramByName(chosen);
    if (found && fs::can_execute(*found))
      return *found;
    return refuse("'" + chosen + "' is not a program");
  }
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *toolkit = std::getenv(variable))
      if (std::string path = toolkit + std::string("/bin/ptxas");
          fs::can_execute(path))
        return path;
  if (auto found = llvm::sys::findProgramByName("ptxas"))
    return *found;
  if (const char *usual = "/usr/local/cuda/bin/ptxas"; fs::can_execute(usual))
    return usual;
  return refuse("there is no ptxas; install the CUDA toolkit and set "
                "CUDA_HOME, or ship the PTX, which needs neither");
}

/// Empty if it cannot be read.
static std::string readWhole(const std::string &path) {
  auto contents = llvm::MemoryBuffer::getFile(path);
  return contents ? (*contents)->getBuffer().str() : "";
}

/// Gives the cubin. With `usage`, the assembler tells there what it has used.
static Result<std::string> runPtxas(std::string_view ptx,
                                    const std::string &architecture,
                                    const std::string &ptxas,
                                    std::string *usage) {
  Result<std::string> program = findPtxas(ptxas);
  if (program.failed())
    return program;
  llvm::SmallString<128> folder;
  if (std::error_code error = fs::createUniqueDirectory("kernelopt", folder))
    return refuse("there is no temporary folder: " + error.message());
  llvm::scope_exit remove(
      [&] { std::ignore = fs::remove_directories(folder); });

  std::string input = (folder + "/kernel.ptx").str(),
              output = (folder + "/kernel.cubin").str(),
              log = (folder + "/log").str();
  if (!(std::ofstream(input) << ptx << std::flush))
    return refuse("cannot write '" + input + "'");
  llvm::SmallVector<llvm::StringRef> words = {
      *program, "--gpu-name", architecture, input, "-o", output};
  if (usage)
    words.push_back("--verbose");
  std::string failure;
  int status = llvm::sys::ExecuteAndWait(
      *program, words, std::nullopt,
      {llvm::StringRef(), llvm::StringRef(log), llvm::StringRef(log)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  std::string cubin = readWhole(output);
  if (usage)
    *usage = readWhole(log);
  if (status == 0 && isCubin(cubin))
    return cubin;
  Error error = refuse("'" + *program + "' failed");
  if (std::string said = llvm::StringRef(failure + readWhole(log)).trim().str();
      !said.empty())
    error.message += "\nnote: " + said;
  return error;
}

Result<std::string>
mlir::kernel::assemble(std::string_view ptx,
                       const ProgramDescription &description,
                       const std::string &ptxas) {
  Result<std::string> cubin =
      runPtxas(ptx, description.architecture, ptxas, /*usage=*/nullptr);
  if (cubin.failed())
    return cubin;
  return embedDescription(description, *cubin);
}

/// The number that stands just before the first `unit` in `text`.
static std::optional<int64_t> readCount(llvm::StringRef text,
                                        llvm::StringRef unit) {
  int64_t count = 0;
  if (!text.contains(unit) ||
      text.split(unit).first.rsplit(' ').second.getAsInteger(10, count))
    return std::nullopt;
  return count;
}

// For each entry, the log has lines such as these:
//
//   ptxas info    : Function properties for add
//       8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
//   ptxas info    : Used 24 registers, used 0 barriers
std::vector<mlir::kernel::ThreadUsage>
mlir::kernel::measureUsage(std::string_view ptx,
                           const ProgramDescription &description,
                           const std::string &ptxas) {
  std::string log;
  if (runPtxas(ptx, description.architecture, ptxas, &log).failed())
    return {};
  std::vector<ThreadUsage> usage;
  for (const KernelDescription &kernel : description.kernels) {
    llvm::StringRef said = llvm::StringRef(log)
                               .split("properties for " + kernel.entry + "\n")
                               .second;
    std::optional<int64_t> registers = readCount(said, " registers"),
                           stores = readCount(said, " bytes spill stores"),
                           loads = readCount(said, " bytes spill loads");
    if (!registers || !stores || !loads)
      return {};
    usage.push_back({*registers, *stores, *loads});
  }
  return usage;
}
