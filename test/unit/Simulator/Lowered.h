//===- Lowered.h - Running handwritten lowered code -----------------------===//
//
// The compiler never emits most of what the simulator must catch, so these
// tests write one thread's program themselves.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_TEST_SIMULATOR_LOWERED_H
#define KERNEL_TEST_SIMULATOR_LOWERED_H

#include "kernel/Simulator/Simulator.h"

namespace kernelopt::test {

/// The body of a kernel may use
///
///   %tid, %pid, %blocks     the thread, the block and the grid's size
///   %c0 to %c255, %all      constants of type i32; the last is -1
///   %g, %s                  buffers 0 and 1: `words` i32s, and 512 bytes
///   %p = at %g[%i]          the address of a word; `byte` gives that of a byte
///   %x = load %g[%i] {...}  with `store %g[%i], %x {...}`: accesses to a word
///
/// Its lines are numbered from 1 in "test.mlir".
struct Lowered {
  static constexpr int64_t words = 256;

  std::string body;
  uint32_t threads = 64;
  int64_t blocks = 1;
  /// Whether the description says that `%g` is written.
  bool written = true;
  /// What stands in the module before the kernel.
  std::string preamble = {};
};

struct Outcome {
  /// Empty, like `message`, if the launch succeeded.
  std::string tag;
  std::string message;
  /// `%g` afterwards. It starts as zeros.
  std::vector<int32_t> memory;

  bool says(const std::string &text) const {
    return message.find(text) != std::string::npos;
  }
};

Result<std::unique_ptr<Kernel>> load(Device &device, const Lowered &kernel);
Outcome launch(Kernel &kernel, int64_t blocks);
Outcome run(const Lowered &kernel);

} // namespace kernelopt::test

#endif // KERNEL_TEST_SIMULATOR_LOWERED_H
