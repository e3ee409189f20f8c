//===- AllOps.td - The kernel dialect, for its reference and for Python ---===//

include "kernel/Dialect/KernelOps.td"
include "kernel/Dialect/CompositeOps.td"
