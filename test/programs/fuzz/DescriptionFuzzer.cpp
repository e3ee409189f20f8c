//===- DescriptionFuzzer.cpp - Any bytes as a launch description ----------===//

#include "kernel/Runtime/Fault.h"
#include "kernel/Runtime/LaunchChecks.h"

#include <cstdlib>
#include <deque>
#include <random>

using namespace kernelopt;

/// Checks a launch that fits the description but for its corner values.
static void tryLaunch(const KernelDescription &kernel,
                      std::minstd_rand &random) {
  constexpr int64_t corners[] = {
      0, 1, 1, 2, 3, 16, 1000, -1, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
  auto draw = [&] {
    return corners[random() % (random() % 4 ? 7 : std::size(corners))];
  };
  std::deque<std::vector<int64_t>> measures;
  std::vector<Argument> arguments;
  for (const ArgumentDescription &wanted : kernel.arguments) {
    std::vector<int64_t> &extents = measures.emplace_back(wanted.extents);
    std::vector<int64_t> &strides = measures.emplace_back(extents.size());
    uint64_t rowMajor = 1;
    for (size_t dimension = extents.size(); dimension-- > 0;) {
      if (extents[dimension] == dynamic)
        extents[dimension] = draw();
      strides[dimension] =
          wanted.strides && random() % 2 ? draw() : int64_t(rowMajor);
      rowMajor *= extents[dimension];
    }
    uint64_t bits = wanted.isBuffer ? (arguments.size() + 1) << 40 : draw();
    arguments.push_back({wanted.type, wanted.isBuffer, bits, extents, strides});
  }
  (void)checkLaunch(kernel, {draw(), 1, 1}, arguments);
  (void)decodeFault(
      kernel, {.site = uint32_t(random() % 3), .element = uint32_t(draw())});
}

/// What is accepted must be safe to use, and come back the same through PTX.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string_view text(data, size);
  Result<ProgramDescription> program =
      isGpuCode(text) ? extractDescription(text) : parseDescription(text);
  if (program.failed())
    return 0;
  Result<ProgramDescription> again =
      extractDescription(embedDescription(*program, ""));
  if (again.failed() || toJSON(*again) != toJSON(*program))
    std::abort();
  std::minstd_rand random(std::hash<std::string_view>()(text));
  for (const KernelDescription &kernel : program->kernels)
    for (int trial = 0; trial < 8; ++trial)
      tryLaunch(kernel, random);
  return 0;
}
