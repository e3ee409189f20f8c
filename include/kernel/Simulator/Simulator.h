//===- Simulator.h - A device on the CPU that is also a sanitizer ---------===//
//
// It loads code of kind `Lowered`, and runs each launch to its end on the
// calling thread. docs/simulator.md says what it reports and how it works.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_SIMULATOR_SIMULATOR_H
#define KERNEL_SIMULATOR_SIMULATOR_H

#include "kernel/Runtime/Device.h"

namespace kernelopt {

std::unique_ptr<Device> createSimulator();

} // namespace kernelopt

#endif // KERNEL_SIMULATOR_SIMULATOR_H
