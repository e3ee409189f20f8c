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

Result<std::string>
mlir::kernel::assemble(std::string_view ptx,
                       const ProgramDescription &description,
                       const std::string &ptxas) {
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
  std::string failure;
  int status = llvm::sys::ExecuteAndWait(
      *program,
      {*program, "--gpu-name", description.architecture, input, "-o", output},
      std::nullopt,
      {llvm::StringRef(), llvm::StringRef(log), llvm::StringRef(log)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  std::string cubin = readWhole(output);
  if (status == 0 && isCubin(cubin))
    return embedDescription(description, cubin);
  Error error = refuse("'" + *program + "' failed");
  if (std::string said = llvm::StringRef(failure + readWhole(log)).trim().str();
      !said.empty())
    error.message += "\nnote: " + said;
  return error;
}
