//===- Print.h - CUDA's vprintf -------------------------------------------===//

#ifndef KERNEL_SIMULATOR_PRINT_H
#define KERNEL_SIMULATOR_PRINT_H

#include <string>

namespace kernelopt::sim {

/// `arguments` lie one after another, each aligned to its own size: 8 bytes for
/// a float, a pointer or an integer marked `l` or `ll`, and otherwise 4. A
/// conversion that CUDA does not have stays text, and takes no argument.
std::string formatPacked(const char *format, const char *arguments);

/// Writes `formatPacked` to the standard output, in one piece.
int print(const char *format, const char *arguments);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_PRINT_H
