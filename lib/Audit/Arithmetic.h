//===- Arithmetic.h - What elementwise ops do to one element --------------===//
//
// An element is its bits. Integers follow docs/promises.md exactly. Floats are
// computed as doubles and then rounded, which is close enough: the compiler
// believes nothing of a float, so any result tests it as well as another.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_AUDIT_ARITHMETIC_H
#define KERNEL_LIB_AUDIT_ARITHMETIC_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel::audit {

/// Takes an op's first, second and third operand; the last one fills the rest.
using ElementFunction =
    std::function<APInt(const APInt &, const APInt &, const APInt &)>;

/// Null if the op that makes `result` is not known.
ElementFunction getElementFunction(OpResult result);

APInt combine(CombineKind kind, Type element, const APInt &a, const APInt &b);
APInt getIdentity(CombineKind kind, Type element);
/// What an atomic leaves in memory.
APInt update(AtomicKind kind, Type element, const APInt &old,
             const APInt &operand, const APInt &expected);

double decodeFloat(Type type, const APInt &bits);
APInt encodeFloat(Type type, double value);

} // namespace mlir::kernel::audit

#endif // KERNEL_LIB_AUDIT_ARITHMETIC_H
