//===- Instrument.h - From a GPU's instructions to calls ------------------===//

#ifndef KERNEL_SIMULATOR_INSTRUMENT_H
#define KERNEL_SIMULATOR_INSTRUMENT_H

#include "Hooks.h"

#include "mlir/IR/BuiltinOps.h"

namespace kernelopt::sim {

/// Requires: the result of `--kernel-lower`, with a function `entry` that has
/// `parameters` parameters.
///
/// Ensures: only the `llvm` dialect is left, and one function, an `Entry`.
Result<Sites> instrument(mlir::ModuleOp module, llvm::StringRef entry,
                         size_t parameters);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_INSTRUMENT_H
