//===- NpyFuzzer.cpp - Any bytes as a .npy file ---------------------------===//

#include "kernel/Tools/Npy.h"

#include <cstdlib>

using namespace kernelopt;

/// What is accepted must come back the same once it is written and read again.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  Result<NpyArray> array = parseNpy({data, size});
  if (array.failed())
    return 0;
  array->makeRowMajor();
  Result<NpyArray> again = parseNpy(writeNpy(*array));
  if (again.failed() || again->shape != array->shape ||
      again->data != array->data || again->getStrides() != array->getStrides())
    std::abort();
  return 0;
}
