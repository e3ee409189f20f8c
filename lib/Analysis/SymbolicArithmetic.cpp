//===- SymbolicArithmetic.cpp - The terms of elementwise ops --------------===//
//
// The corner cases here are the dialect's: see docs/promises.md.
//
//===----------------------------------------------------------------------===//

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Analysis/TermWalks.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

Term mlir::kernel::asUnsigned(Term value, unsigned bits) {
  if (value->range.low >= 0)
    return value;
  return choose(notNegative(value), value, value + powerOfTwo(bits));
}

/// How many wraps are nested in the sums and products at the top of `term`,
/// counted no further than `most`.
static unsigned countWraps(Term term, unsigned most) {
  if (term->is(Kind::Wrap))
    return most <= 1 ? 1 : 1 + countWraps(term->operands[0], most - 1);
  unsigned count = 0;
  if (term->is(Kind::Sum) || term->is(Kind::Product))
    for (Term operand : term->operands)
      count = std::max(count, countWraps(operand, most));
  return count;
}

/// Inner wraps are kept, since facts speak of them, until a long chain of
/// additions would bury them too deep; they do not change the outer one.
static Term wrapResult(Term exact, unsigned bits) {
  const Cap &cap = budgets::nestedWraps;
  Term wrapped = wrap(exact, bits);
  if (wrapped == exact || cap.allows(countWraps(exact, cap.limit + 1)))
    return wrapped;
  Polynomial flat(stripWraps(exact, bits));
  Int half = powerOfTwo(bits - 1);
  auto reduce = [&](Int &number) {
    number = mod(number + half, half * 2) - half;
  };
  reduce(flat.constant);
  for (Monomial &monomial : flat.monomials)
    reduce(monomial.coefficient);
  return wrap(exact->builder->sum(std::move(flat)), bits);
}

/// `f(a, b)` for a divisor that is not negative, or else `f(-a, -b)`.
static Term bySignOfDivisor(Term a, Term b, function_ref<Term(Term, Term)> f) {
  return b->range.low >= 0 ? f(a, b)
                           : choose(notNegative(b), f(a, b), f(-a, -b));
}

static Term truncatedQuotient(Term a, Term b) {
  return bySignOfDivisor(a, b, [](Term x, Term y) {
    return choose(notNegative(x), quotient(x, y), -quotient(-x, y));
  });
}

static Term truncatedRemainder(Term a, Term b) {
  Term size = choose(notNegative(b), b, -b);
  return choose(notNegative(a), remainder(a, size), -remainder(-a, size));
}

static Term flooredQuotient(Term a, Term b) {
  return bySignOfDivisor(a, b, [](Term x, Term y) { return quotient(x, y); });
}

static Term unsignedLess(Term a, Term b, unsigned bits) {
  if (b->range.low >= 0)
    return notNegative(a) & less(a, b);
  return less(asUnsigned(a, bits), asUnsigned(b, bits));
}

static Term compare(arith::CmpIPredicate predicate, Term a, Term b,
                    unsigned bits) {
  using enum arith::CmpIPredicate;
  switch (predicate) {
  case eq:
    return equal(a, b);
  case ne:
    return ~equal(a, b);
  case slt:
    return less(a, b);
  case sle:
    return atMost(a, b);
  case ult:
    return unsignedLess(a, b, bits);
  case ule:
    return b->range.low >= 0 ? notNegative(a) & atMost(a, b)
                             : ~unsignedLess(b, a, bits);
  case sgt:
    return compare(slt, b, a, bits);
  case sge:
    return compare(sle, b, a, bits);
  case ugt:
    return compare(ult, b, a, bits);
  case uge:
    return compare(ule, b, a, bits);
  }
  llvm_unreachable("every predicate is handled");
}

/// 2^`exponent` for an exponent from `low` to `high`, as a balanced choice.
static Term raiseTwo(Term exponent, int64_t low, int64_t high) {
  if (low == high)
    return exponent->builder->constant(powerOfTwo(low));
  int64_t middle = (low + high + 1) / 2;
  return choose(notNegative(exponent - middle),
                raiseTwo(exponent, middle, high),
                raiseTwo(exponent, low, middle - 1));
}

/// The factor of a shift. A count past the width shifts by the width.
static Term getShiftFactor(Term count, unsigned bits) {
  Term clamped =
      minimum(asUnsigned(count, bits), count->builder->constant(bits));
  return raiseTwo(
      clamped,
      std::max<int64_t>(0, int64_t(std::max(clamped->range.low, Int(0)))),
      int64_t(clamped->range.high));
}

/// The result of an op on integers, before it is wrapped to its type.
static Term computeExact(OpResult result, ArrayRef<Term> operands,
                         unsigned bits,
                         function_ref<Term(const Interval &)> unknown) {
  Term a = operands.front(), b = operands.back();
  TermBuilder &terms = *a->builder;
  auto u = [&](Term x) { return asUnsigned(x, bits); };
  bool second = result.getResultNumber() == 1;
  return TypeSwitch<Operation *, Term>(result.getOwner())
      .Case([&](arith::AddIOp) { return a + b; })
      .Case([&](arith::SubIOp) { return a - b; })
      .Case([&](arith::MulIOp) { return a * b; })
      .Case([&](arith::DivSIOp) { return truncatedQuotient(a, b); })
      .Case([&](arith::RemSIOp) { return truncatedRemainder(a, b); })
      .Case([&](arith::FloorDivSIOp) { return flooredQuotient(a, b); })
      .Case([&](arith::CeilDivSIOp) { return -flooredQuotient(-a, b); })
      .Case([&](arith::DivUIOp) { return quotient(u(a), u(b)); })
      .Case([&](arith::RemUIOp) { return remainder(u(a), u(b)); })
      .Case([&](arith::CeilDivUIOp) { return -quotient(-u(a), u(b)); })
      .Case([&](arith::ShLIOp) { return a * getShiftFactor(b, bits); })
      .Case(
          [&](arith::ShRSIOp) { return quotient(a, getShiftFactor(b, bits)); })
      .Case([&](arith::ShRUIOp) {
        // As a field of the signed value, its range needs no solver.
        Term factor = getShiftFactor(b, bits);
        if (factor->isConstant() && factor->constant > 1)
          return remainder(quotient(a, factor),
                           powerOfTwo(bits) / factor->constant);
        return quotient(u(a), factor);
      })
      .Case([&](arith::AndIOp) { return bitAnd(a, b); })
      .Case([&](arith::OrIOp) { return bitOr(a, b); })
      .Case([&](arith::XOrIOp) { return bitXor(a, b); })
      .Case([&](arith::MinSIOp) { return minimum(a, b); })
      .Case([&](arith::MaxSIOp) { return maximum(a, b); })
      .Case([&](arith::MinUIOp) { return minimum(u(a), u(b)); })
      .Case([&](arith::MaxUIOp) { return maximum(u(a), u(b)); })
      .Case<arith::ExtSIOp, arith::TruncIOp, arith::BitcastOp>(
          [&](Operation *) { return a; })
      .Case([&](arith::ExtUIOp) { return u(a); })
      .Case([&](arith::AddUIExtendedOp) {
        return second ? quotient(u(a) + u(b), powerOfTwo(bits)) : a + b;
      })
      .Case([&](arith::MulUIExtendedOp) {
        return second ? quotient(u(a) * u(b), powerOfTwo(bits)) : a * b;
      })
      .Case([&](arith::MulSIExtendedOp) {
        return second ? quotient(a * b, powerOfTwo(bits)) : a * b;
      })
      .Case([&](math::AbsIOp) {
        return maximum(maximum(a, -a), terms.constant(0));
      })
      .Case<math::CountLeadingZerosOp, math::CountTrailingZerosOp>(
          [&](Operation *) {
            return choose(isZero(a), terms.constant(bits),
                          unknown(Interval::of(0, bits - 1)));
          })
      .Case([&](math::CtPopOp) {
        return minimum(unknown(Interval::of(0, bits)), u(a));
      })
      .Default(Term());
}

Term mlir::kernel::computeElementwise(
    OpResult result, ArrayRef<Term> operands,
    function_ref<Term(const Interval &)> unknown) {
  Operation *op = result.getOwner();
  Term a = operands.front(), b = operands.back();
  if (isa<arith::SelectOp>(op))
    return choose(a, operands[1], b);
  if (a->isCondition()) {
    if (isa<arith::AndIOp>(op))
      return a & b;
    if (isa<arith::OrIOp>(op))
      return a | b;
    if (isa<arith::XOrIOp>(op))
      return choose(b, ~a, a);
    if (isa<arith::ExtUIOp>(op))
      return choose(a, a->builder->constant(1), a->builder->constant(0));
  }

  SmallVector<Term, 2> integers;
  for (Term operand : operands)
    integers.push_back(
        operand->isCondition()
            ? choose(operand, a->builder->constant(-1), a->builder->constant(0))
            : operand);
  unsigned bits =
      getElementTypeOrSelf(op->getOperand(0)).getIntOrFloatBitWidth();
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison.getPredicate(), integers[0], integers[1], bits);
  Term exact = computeExact(result, integers, bits, unknown);
  if (!exact)
    return {};
  unsigned resultBits = getElementTypeOrSelf(result).getIntOrFloatBitWidth();
  if (resultBits == 1)
    return ~isZero(remainder(exact, Int(2)));
  return wrapResult(exact, resultBits);
}
