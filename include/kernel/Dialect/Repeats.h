//===- Repeats.h - Ops that give many elements the same result ------------===//

#ifndef KERNEL_DIALECT_REPEATS_H
#define KERNEL_DIALECT_REPEATS_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// On a guard, a load or a division: the bits of an element's number on which
/// its verdict or its result depends.
constexpr StringLiteral varyingBitsAttrName = "sched.varying_bits";

/// On a guard that first tests the ranges of each thread's elements.
constexpr StringLiteral byRangesAttrName = "sched.by_ranges";

/// All of them, if `op` does not say.
inline uint32_t getVaryingBits(Operation *op) {
  auto bits = op->getAttrOfType<IntegerAttr>(varyingBitsAttrName);
  return bits ? uint32_t(bits.getValue().getLimitedValue(~0U)) : ~0U;
}

/// The bits of a register's number that matter to `op`. A register that has any
/// other bit repeats the one without.
inline unsigned getDistinctRegisterBits(Operation *op,
                                        const LinearLayout &layout) {
  unsigned distinct = 0;
  for (auto [bit, basis] : llvm::enumerate(layout.getRegisters().getBases()))
    distinct |= unsigned((basis & getVaryingBits(op)) != 0) << bit;
  return distinct;
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_REPEATS_H
