//===- Witness.h - Putting an example into words --------------------------===//

#ifndef KERNEL_LIB_CHECKS_WITNESS_H
#define KERNEL_LIB_CHECKS_WITNESS_H

#include "kernel/Prover/Prover.h"
#include "kernel/Prover/Wording.h"

namespace mlir::kernel {

/// "element 5 of the tile", "element [2, 7] of the tile", or "it" for a scalar.
std::string describeElement(AccessOp access, const Int &element);

/// "for example A, B and `last`".
std::string describeWitness(ArrayRef<std::string> clauses, const Twine &last);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CHECKS_WITNESS_H
