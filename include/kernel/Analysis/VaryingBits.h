//===- VaryingBits.h - Which elements of a tile are alike -----------------===//
//
// With `i` an iota, `i / 64` and a load of `table[i / 64]` do not depend on the
// six lowest bits of an element's number. A thread then computes them once for
// all of its elements that differ only there, and rows that are gathered
// through that table are known to be contiguous.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_ANALYSIS_VARYINGBITS_H
#define KERNEL_ANALYSIS_VARYINGBITS_H

#include "kernel/Analysis/SymbolicValues.h"

namespace mlir::kernel {

/// The bits of an element's number on which the verdict of a guard depends, or
/// the result of a load or of integer arithmetic. All bits for any other op.
/// Equal addresses give equal values only in memory that nothing writes.
uint32_t findVaryingBits(Operation *op, SymbolicValues &values);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_VARYINGBITS_H
