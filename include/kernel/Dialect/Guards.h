//===- Guards.h - Which elements of a guard a thread tests ----------------===//

#ifndef KERNEL_DIALECT_GUARDS_H
#define KERNEL_DIALECT_GUARDS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// On a guard: the bits of an element's number on which its verdict depends.
constexpr StringLiteral verdictBitsAttrName = "sched.verdict_bits";

/// All of them, if `op` does not say.
inline uint32_t getVerdictBits(Operation *op) {
  auto bits = op->getAttrOfType<IntegerAttr>(verdictBitsAttrName);
  return bits ? uint32_t(bits.getValue().getLimitedValue(~0U)) : ~0U;
}

/// The registers that stand for all of a thread's, in order. Each of the others
/// differs from one of these only in bits that do not change the verdict.
inline SmallVector<unsigned> getTestedRegisters(Operation *op,
                                                const LinearLayout &layout) {
  unsigned ignored = 0;
  for (auto [bit, basis] : llvm::enumerate(layout.getRegisters().getBases()))
    ignored |= unsigned(!(basis & getVerdictBits(op))) << bit;
  SmallVector<unsigned> tested;
  for (unsigned number = 0; number < layout.getRegisterCount(); ++number)
    if (!(number & ignored))
      tested.push_back(number);
  return tested;
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_GUARDS_H
