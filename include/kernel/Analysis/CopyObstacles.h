//===- CopyObstacles.h - Whether a copy may be asynchronous ---------------===//

#ifndef KERNEL_ANALYSIS_COPYOBSTACLES_H
#define KERNEL_ANALYSIS_COPYOBSTACLES_H

#include "kernel/Dialect/SchedOps.h"

namespace mlir::kernel {

/// Why no asynchronous copy may read, or write, the global buffer `root`; empty
/// if one may. Nothing orders such a copy with other accesses to global memory.
std::string findCopyObstacle(Value root, bool writes);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_COPYOBSTACLES_H
