//===- Measure.h - Timing a launch on a GPU -------------------------------===//

#ifndef KERNEL_LIB_RUNTIME_MEASURE_H
#define KERNEL_LIB_RUNTIME_MEASURE_H

#include "CudaDriver.h"
#include "kernel/Runtime/Device.h"

namespace kernelopt::cuda {

/// `CudaDevice::measure`, with the kernel's context current.
Result<double> measureLaunch(const Driver &driver, Kernel &kernel,
                             const Grid &grid,
                             std::span<const Argument> arguments,
                             Stream stream);

} // namespace kernelopt::cuda

#endif // KERNEL_LIB_RUNTIME_MEASURE_H
