//===- RunArguments.h - The arguments of kernel-run -----------------------===//

#ifndef KERNEL_LIB_TOOLS_RUNARGUMENTS_H
#define KERNEL_LIB_TOOLS_RUNARGUMENTS_H

#include "kernel/Runtime/Description.h"
#include "kernel/Tools/Npy.h"

namespace kernelopt {

/// A number or a `.npy` file, as the kernel is to be given it.
struct HostArgument {
  /// Whether it is what the kernel takes is mostly left to the launcher.
  static Result<HostArgument> parse(const std::string &word,
                                    const ArgumentDescription &wanted);

  /// `address` is where the device has a copy of the array.
  Argument get(Address address) const;

  ElementType type = ElementType::I32;
  uint64_t bits = 0;
  std::optional<NpyArray> array = {};
  std::vector<int64_t> strides = {};
};

/// "X", "X,Y" or "X,Y,Z".
Result<Grid> parseGrid(const std::string &text);

} // namespace kernelopt

#endif // KERNEL_LIB_TOOLS_RUNARGUMENTS_H
