//===- Wording.h - The prover's findings, in an author's words ------------===//

#ifndef KERNEL_PROVER_WORDING_H
#define KERNEL_PROVER_WORDING_H

#include "kernel/Prover/Solver.h"

namespace mlir::kernel {

std::string describeExtent(Value buffer, unsigned dimension, const Int &extent);

/// The values in `example` of the variables that `term` depends on, for a note:
/// "ids has 5 elements, n is 7 and the block is 2". Empty if there are none.
SmallVector<std::string> describeExample(Term term, Valuation &example);

/// The budgets that left `decision` undecided, for a note.
std::string describeLimits(const Decision &decision);

} // namespace mlir::kernel

#endif // KERNEL_PROVER_WORDING_H
