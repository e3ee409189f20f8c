//===- Passes.h - Layouts, scratch, offsets and barriers ------------------===//

#ifndef KERNEL_SCHEDULE_PASSES_H
#define KERNEL_SCHEDULE_PASSES_H

#include "kernel/Dialect/KernelPass.h"

namespace mlir::kernel {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "kernel/Schedule/Passes.h.inc"

} // namespace mlir::kernel

#endif // KERNEL_SCHEDULE_PASSES_H
