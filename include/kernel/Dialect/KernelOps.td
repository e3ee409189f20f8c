//===- KernelOps.td - Every op of the kernel dialect ----------------------===//

#ifndef KERNEL_OPS_TD
#define KERNEL_OPS_TD

include "kernel/Dialect/KernelBase.td"

include "kernel/Dialect/LaunchOps.td"
include "kernel/Dialect/TileOps.td"
include "kernel/Dialect/BufferOps.td"
include "kernel/Dialect/AccessOps.td"
include "kernel/Dialect/CollectiveOps.td"
include "kernel/Dialect/DotOps.td"
include "kernel/Dialect/CheckOps.td"
include "kernel/Dialect/DescriptorOps.td"

#endif // KERNEL_OPS_TD
