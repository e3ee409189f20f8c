//===- Passes.h - The safety checks ---------------------------------------===//

#ifndef KERNEL_CHECKS_PASSES_H
#define KERNEL_CHECKS_PASSES_H

#include "kernel/Dialect/KernelPass.h"

namespace mlir::kernel {

/// What becomes of an access that cannot be proved.
enum class Unproved { Error, Guard };

/// The spellings of `Unproved` as an option.
llvm::cl::ValuesClass getUnprovedValues();

/// Whether to prove that blocks do not race, and what becomes of a failure.
enum class Races { Ignore, Report, Error };
llvm::cl::ValuesClass getRacesValues();

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "kernel/Checks/Passes.h.inc"

} // namespace mlir::kernel

#endif // KERNEL_CHECKS_PASSES_H
