//===- RaceVerdicts.h - What the proof between blocks leaves in the IR ----===//

#ifndef KERNEL_DIALECT_RACEVERDICTS_H
#define KERNEL_DIALECT_RACEVERDICTS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// On a kernel: a dictionary for each tensor that it writes, with the fields
/// that docs/tools.md lists under `races`.
constexpr llvm::StringLiteral racesAttrName = "sched.races";

/// On a require that only keeps blocks apart. No other proof takes it as a
/// fact, so that asking for this one changes nothing else.
constexpr llvm::StringLiteral separatesAttrName = "kernel.separates";

/// On a kernel that is `may_alias`: its proof needs any two arguments that
/// overlap to be one tensor.
constexpr llvm::StringLiteral inPlaceAttrName = "sched.in_place";

/// On the atomic by which a block arrives at a grid barrier, and on the ids
/// that are read only for that.
constexpr llvm::StringLiteral arrivalAttrName = "sched.arrival";

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_RACEVERDICTS_H
