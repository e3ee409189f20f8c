//===- Atomics.h - What `atom` does to memory -----------------------------===//

#ifndef KERNEL_SIMULATOR_ATOMICS_H
#define KERNEL_SIMULATOR_ATOMICS_H

#include "Hooks.h"

namespace kernelopt::sim {

/// Updates the bytes at `memory` with the operands in `thread`, and leaves the
/// old value there. Returns whether the bytes changed. It is atomic on the host
/// too, for the sake of launches on other host threads.
bool performAtomic(const AccessSite &site, std::byte *memory,
                   Registers &thread);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_ATOMICS_H
