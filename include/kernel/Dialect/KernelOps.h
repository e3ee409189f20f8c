//===- KernelOps.h - The ops of the kernel dialect ------------------------===//

#ifndef KERNEL_DIALECT_KERNELOPS_H
#define KERNEL_DIALECT_KERNELOPS_H

#include "kernel/Dialect/KernelDialect.h"
#include "kernel/Dialect/NamedProperties.h"
#include "kernel/Dialect/Touch.h"
#include "kernel/Hardware/Architecture.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "kernel/Dialect/KernelInterfaces.h.inc"
#define GET_OP_CLASSES
#include "kernel/Dialect/KernelOps.h.inc"

namespace mlir::kernel {

/// The byte alignment of a `memref` argument.
constexpr StringLiteral alignAttrName = "kernel.align";

/// The largest extent or stride that may be read as an `i32`.
constexpr int64_t largestNarrowExtent = (int64_t(1) << 31) - (1 << 20);

/// An `arith` or `math` op that computes each element from the same element of
/// its operands.
bool isElementwise(Operation *op);

/// The location of a placed barrier: its own source line is that of `later`.
Location getBarrierLocation(Location earlier, Location later);
/// The earlier and the later access that a placed barrier separates, if known.
std::optional<std::pair<Location, Location>>
getSeparatedAccesses(Operation *barrier);

/// Whether `op` or anything nested in it is one of `Ops`.
template <typename... Ops>
bool contains(Operation *op) {
  auto find = [](Operation *part) {
    return isa<Ops...>(part) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return op->walk(find).wasInterrupted();
}

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_KERNELOPS_H
