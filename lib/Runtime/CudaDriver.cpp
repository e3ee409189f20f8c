//===- CudaDriver.cpp - The CUDA driver, opened at run time ---------------===//

#include "CudaDriver.h"

#include <dlfcn.h>

using namespace kernelopt;
using namespace kernelopt::cuda;

static Status open(Driver &driver) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return makeError(ErrorKind::Device,
                     std::string("there is no CUDA driver: ") + dlerror());
  auto find = [&]<typename Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
#define KERNEL_LOAD(name, version, ...)                                        \
  if (!find(driver.name, #name #version))                                      \
    return makeError(ErrorKind::Device,                                        \
                     "the CUDA driver is too old: it has no " #name);
  KERNEL_CUDA_FUNCTIONS(KERNEL_LOAD)
#undef KERNEL_LOAD
#define KERNEL_LOAD(name, version, ...) find(driver.name, #name #version);
  KERNEL_OPTIONAL_CUDA_FUNCTIONS(KERNEL_LOAD)
#undef KERNEL_LOAD
  return driver.check(driver.cuInit(0), "start the CUDA driver");
}

Result<const Driver *> Driver::get() {
  static Driver driver;
  static const Status opened = open(driver);
  if (opened.failed())
    return opened.getError();
  return &driver;
}

Status Driver::check(Code code, std::string_view action) const {
  if (code == 0)
    return {};
  const char *text = nullptr;
  cuGetErrorString(code, &text);
  return makeError(ErrorKind::Device, "cannot " + std::string(action) + ": " +
                                          (text ? text : "unknown error") +
                                          " (CUDA error " +
                                          std::to_string(code) + ")");
}
