//===- Pairs.h - Narrow values, two to an instruction ---------------------===//
//
// The hardware converts and computes narrow floats in pairs. Registers stay
// scalars, so that no other lowering need know: a pair's results are handed
// out as its `extractelement`s, and whoever wants two of them together again
// gets the pair itself. The extracts that nothing reads are dead code.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_CONVERSION_PAIRS_H
#define KERNEL_LIB_CONVERSION_PAIRS_H

#include "ThreadBuilder.h"

namespace mlir::kernel {

/// A vector of two values of 8 to 32 bits.
Value joinPair(Value low, Value high, ThreadBuilder &builder);

/// Whether the two already share a register, so that joining them is free.
bool isPacked(Value low, Value high);

/// One half of a pair: 0 is the low one.
Value getHalf(Value pair, unsigned half, ThreadBuilder &builder);

/// The bits of up to 16 bytes of values: an integer, or a vector of i32s.
Value joinBits(ArrayRef<Value> values, ThreadBuilder &builder);

/// The pair of results of an elementwise op on two sets of operands; null if
/// the hardware would take them one at a time.
Value lowerPair(Operation *op, ArrayRef<Value> low, ArrayRef<Value> high,
                ThreadBuilder &builder);

/// `convertFloat` of two values; null where `lowerPair` is.
Value convertPair(Value low, Value high, Type from, Type to,
                  ThreadBuilder &builder);

/// `ThreadBuilder::shuffle` of values of one type, several to a word.
SmallVector<Value> shufflePacked(ArrayRef<Value> values, Value lane,
                                 NVVM::ShflKind kind, ThreadBuilder &builder);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CONVERSION_PAIRS_H
