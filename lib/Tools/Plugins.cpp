//===- Plugins.cpp - Loading passes and dialects from shared libraries ----===//

#include "Plugins.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::kernel;
using namespace kernelopt;

/// Only the library that exports its C++ symbols exports this one; see SDK.map.
extern "C" void exportsKernelOptSDK() {}

llvm::Error Plugins::open(const Flag &flag, const std::string &file) {
  // MLIR binds lazily, so a missing function would end the process in the
  // middle of a pass.
  if (!dlopen(file.c_str(), RTLD_NOW))
    return llvm::createStringError(dlerror());
  std::string otherLLVM = llvm::formatv("libLLVM.so.{0}.{1}",
                                        LLVM_VERSION_MAJOR, LLVM_VERSION_MINOR);
  if (dlopen(otherLLVM.c_str(), RTLD_LAZY | RTLD_NOLOAD))
    return llvm::createStringError("it brings a second LLVM, " + otherLLVM +
                                   "; link it against KernelOpt::SDK alone");
  if (flag.ArgStr == passPaths.ArgStr) {
    llvm::Expected<PassPlugin> plugin = PassPlugin::load(file);
    if (plugin)
      plugin->registerPassRegistryCallbacks();
    return plugin.takeError();
  }
  llvm::Expected<DialectPlugin> plugin = DialectPlugin::load(file);
  if (plugin)
    plugin->registerDialectRegistryCallbacks(dialects);
  return plugin.takeError();
}

Status Plugins::load(const Flag &flag, StringRef path) {
  auto refuse = [&](const Twine &reason) {
    return makeError(
        ErrorKind::Input,
        ("cannot load the plugin '" + path + "': " + reason).str());
  };
  if (!dlsym(RTLD_DEFAULT, "exportsKernelOptSDK"))
    return refuse("this tool keeps its MLIR to itself; use the one of an SDK, "
                  "which `tools/dev install PREFIX` makes");
  SmallString<128> file;
  if (std::error_code code = llvm::sys::fs::real_path(path, file))
    return refuse(code.message());
  if (!loaded.insert((flag.ArgStr + file).str()).second)
    return {};
  if (llvm::Error error = open(flag, std::string(file)))
    return refuse(llvm::toString(std::move(error)));
  return {};
}

Status Plugins::preload(int argc, char **argv) {
  for (int i = 1; i < argc && StringRef(argv[i]) != "--"; ++i) {
    StringRef word = argv[i];
    if (!word.consume_front("--") && !word.consume_front("-"))
      continue;
    auto [name, path] = word.split('=');
    for (const Flag *flag : getFlags()) {
      if (name != flag->ArgStr)
        continue;
      if (name == word && i + 1 < argc)
        path = argv[++i];
      if (Status status = load(*flag, path); status.failed())
        return status;
    }
  }
  return {};
}

Status Plugins::loadParsed() {
  for (const Flag *flag : getFlags())
    for (const std::string &path : *flag)
      if (Status status = load(*flag, path); status.failed())
        return status;
  return {};
}
