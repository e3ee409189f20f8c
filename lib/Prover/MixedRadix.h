//===- MixedRadix.h - Equal numbers have equal digits ---------------------===//

#ifndef KERNEL_LIB_PROVER_MIXEDRADIX_H
#define KERNEL_LIB_PROVER_MIXEDRADIX_H

#include "UpperBounds.h"

namespace mlir::kernel {

/// That one term has in one run the value that another has in another. The two
/// runs share the launch values, and no other variable.
using Equation = std::array<Term, 2>;

struct DigitEquations {
  SmallVector<Equation> digits;
  /// The launch condition under which they follow.
  Term condition;
};

/// What `equation` says of its digits, given the facts of each run; nothing if
/// it is one digit.
std::optional<DigitEquations> splitDigits(Equation equation,
                                          std::array<UpperBounds *, 2> runs);

} // namespace mlir::kernel

#endif // KERNEL_LIB_PROVER_MIXEDRADIX_H
