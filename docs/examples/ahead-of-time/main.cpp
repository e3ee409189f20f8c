//===- main.cpp - Launching a kernel that was compiled ahead of time ------===//
//
//   gather FILE      FILE is the PTX or the cubin of gather.mlir
//
// It links libkernelopt-runtime.so and nothing of LLVM or CUDA. After a launch
// that is refused and one that faults, it checks that a good one still works.
//
//===----------------------------------------------------------------------===//

#include "kernel-c/Runtime.h"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

static void check(KernelError *error) {
  if (!error)
    return;
  std::cerr << error->message << "\n";
  kernelDestroyError(error);
  std::exit(1);
}

/// Prints an error that is meant to happen, and says whether it did.
static bool expect(KernelErrorKind kind, const char *what, KernelError *error) {
  std::cout << what << ":\n" << (error ? error->message : "no error") << "\n\n";
  bool happened = error && error->kind == kind;
  kernelDestroyError(error);
  return happened;
}

namespace {
/// A vector on the GPU. Memory from cudaMalloc or a framework serves as well.
class Buffer {
public:
  template <typename T>
  Buffer(KernelDevice *gpu, KernelElementType type, const std::vector<T> &data)
      : gpu(gpu), type(type), length(int64_t(data.size())) {
    size_t bytes = data.size() * sizeof(T);
    check(kernelAllocate(gpu, bytes, nullptr, &address));
    check(kernelUpload(gpu, address, data.data(), bytes, nullptr));
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { kernelDestroyError(kernelRelease(gpu, address, nullptr)); }

  KernelArgument get() const { return {type, 1, address, &length, &stride}; }

private:
  static constexpr int64_t stride = 1;
  KernelDevice *gpu;
  KernelElementType type;
  int64_t length;
  uint64_t address = 0;
};
} // namespace

int main(int argc, char **argv) {
  std::ostringstream contents;
  if (argc != 2 ||
      !(contents << std::ifstream(argv[1], std::ios::binary).rdbuf())) {
    std::cerr << "usage: gather FILE; FILE is PTX or a cubin\n";
    return 1;
  }
  const std::string code = contents.str();
  KernelDevice *gpu = nullptr;
  KernelFunction *function = nullptr;
  check(kernelGetCudaDevice(0, &gpu));
  check(
      kernelLoad(gpu, code.data(), code.size(), nullptr, "gather", &function));

  std::vector<float> table(100), out(5000), expected(out.size());
  std::vector<int32_t> ids(out.size());
  for (size_t i = 0; i < table.size(); ++i)
    table[i] = float(i * i);
  for (size_t i = 0; i < ids.size(); ++i) {
    ids[i] = int32_t(i * 7 % table.size());
    expected[i] = table[ids[i]];
  }
  Buffer tableOnGpu(gpu, KernelF32, table), outOnGpu(gpu, KernelF32, out);

  auto gather = [&](const std::vector<int32_t> &chosen) {
    Buffer idsOnGpu(gpu, KernelI32, chosen);
    KernelArgument arguments[] = {tableOnGpu.get(), idsOnGpu.get(),
                                  outOnGpu.get()};
    int64_t blocks = (int64_t(chosen.size()) + 1023) / 1024;
    KernelLaunch launch = {{blocks, 1, 1}, arguments, 3, nullptr, 0, 0,
                           nullptr};
    // A refusal comes from the launch, and a fault once the kernel has run.
    KernelError *error = kernelLaunch(function, &launch);
    return error ? error : kernelSynchronize(gpu);
  };

  bool isRight = expect(KernelErrorLaunch, "Too many ids",
                        gather(std::vector<int32_t>(6000)));
  std::vector<int32_t> wild = ids;
  wild[3000] = 100;
  isRight &= expect(KernelErrorFault, "An id past the table", gather(wild));

  check(gather(ids));
  check(kernelDownload(gpu, out.data(), outOnGpu.get().bits,
                       out.size() * sizeof(float), nullptr));
  isRight &= out == expected;
  std::cout << (out == expected ? "The result is right.\n"
                                : "The result is wrong.\n");
  kernelUnload(function);
  return isRight ? 0 : 1;
}
