//===- Library.h - The functions that simulated code may call -------------===//

#ifndef KERNEL_SIMULATOR_LIBRARY_H
#define KERNEL_SIMULATOR_LIBRARY_H

#include "llvm/ADT/StringMap.h"

namespace kernelopt::sim {

/// Addresses by symbol. What the kernel calls, hooks and libdevice alike,
/// begins with "simulator."; the rest is what the host's back end expects to
/// find. Nothing else in the process can be reached.
const llvm::StringMap<void *> &getLibrary();

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_LIBRARY_H
