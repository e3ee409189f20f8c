//===- TermRules.cpp - Simplifying division, bits and comparisons ---------===//
//
// Most rules rest on one observation. If x = high + low, where g divides high
// and 0 <= low < g, then low never carries: it drops out of a quotient or a
// sign test, and passes unchanged through a remainder or a wrap.
//
//===----------------------------------------------------------------------===//

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/TermParts.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

static Term make(Kind kind, ArrayRef<Term> operands, Interval range,
                 const Int &divisor = Int(1), const Int &constant = Int(0)) {
  TermBuilder &terms = *operands[0]->builder;
  if (range.low == range.high)
    return terms.constant(range.low);
  TermNode node;
  node.kind = kind;
  node.operands.assign(operands.begin(), operands.end());
  node.range = std::move(range);
  node.divisor = divisor;
  node.constant = constant;
  return terms.intern(std::move(node));
}

static Term makeCondition(Kind kind, Term operand) {
  return make(kind, {operand}, Interval::of(0, 1));
}

static SmallVector<Term, 2> ordered(Term a, Term b) {
  return a->id < b->id ? SmallVector<Term, 2>{a, b}
                       : SmallVector<Term, 2>{b, a};
}

static Int getDivisor(const Monomial &monomial) {
  return abs(monomial.coefficient) * monomial.factor->divisor;
}

namespace {
struct Digits {
  Term high, low;
};
} // namespace

/// Splits `x` so that `step` divides `high` and `low` spans less than `reach`
/// steps; `low` then starts in [0, step).
static std::optional<Digits> splitAt(const Polynomial &x, const Int &step,
                                     int64_t reach, TermBuilder &terms) {
  Polynomial high, low;
  Interval range = {x.constant, x.constant};
  for (const Monomial &monomial : x.monomials) {
    if (getDivisor(monomial) % step == 0) {
      high.monomials.push_back(monomial);
      continue;
    }
    Int a = monomial.coefficient * monomial.factor->range.low;
    Int b = monomial.coefficient * monomial.factor->range.high;
    range = {range.low + std::min(a, b), range.high + std::max(a, b)};
    low.monomials.push_back(monomial);
  }
  high.constant = floorDiv(range.low, step) * step;
  if (range.high - high.constant >= step * reach)
    return std::nullopt;
  low.constant = x.constant - high.constant;
  return Digits{terms.sum(std::move(high)), terms.sum(std::move(low))};
}

/// The steps at which a polynomial might split, largest first. Each divides
/// `modulus`, unless that is 0.
static SmallVector<Int> getSteps(const Polynomial &x, const Int &modulus) {
  SmallVector<Int> divisors = llvm::map_to_vector(x.monomials, getDivisor);
  llvm::sort(divisors, std::greater<>());
  SmallVector<Int> steps;
  Int common = modulus;
  for (const Int &divisor : divisors) {
    common = gcd(common, divisor);
    for (const Int &step : {gcd(modulus, divisor), common})
      if (step > 1 && !llvm::is_contained(steps, step))
        steps.push_back(step);
  }
  llvm::sort(steps, std::greater<>());
  return steps;
}

/// Splits off the largest low part that cannot carry; it may be 0.
static Digits splitLow(Term x, const Int &modulus) {
  Polynomial polynomial(x);
  for (const Int &step : getSteps(polynomial, modulus))
    if (std::optional<Digits> digits =
            splitAt(polynomial, step, 1, *x->builder))
      return *digits;
  return {x, x->builder->constant(0)};
}

Term mlir::kernel::quotient(Term a, const Int &b) {
  TermBuilder &terms = *a->builder;
  if (b <= 1)
    return b == 1 ? a : terms.constant(0);
  Polynomial whole, rest, all(a);
  whole.constant = floorDiv(all.constant, b);
  rest.constant = mod(all.constant, b);
  for (const Monomial &monomial : all.monomials) {
    if (monomial.coefficient % b == 0)
      whole.monomials.push_back({monomial.factor, monomial.coefficient / b});
    else
      rest.monomials.push_back(monomial);
  }
  Term outside = terms.sum(std::move(whole));
  Term x = splitLow(terms.sum(std::move(rest)), b).high;
  Interval range = {floorDiv(x->range.low, b), floorDiv(x->range.high, b)};
  if (range.low == range.high)
    return outside + range.low;
  if (Int common = gcd(getContent(Polynomial(x)), b); common > 1)
    return outside + quotient(divideThrough(x, common), b / common);
  if (x->is(Kind::Quotient) && x->operands[1]->isConstant())
    return outside + quotient(x->operands[0], x->operands[1]->constant * b);
  return outside + make(Kind::Quotient, {x, terms.constant(b)}, range,
                        x->divisor % b == 0 ? x->divisor / b : Int(1));
}

Term mlir::kernel::remainder(Term a, const Int &b) {
  TermBuilder &terms = *a->builder;
  if (b <= 0)
    return a;
  Polynomial rest(a);
  llvm::erase_if(rest.monomials, [&](const Monomial &monomial) {
    return getDivisor(monomial) % b == 0;
  });
  rest.constant = mod(rest.constant, b);
  auto [x, low] = splitLow(terms.sum(std::move(rest)), b);
  if (Int block = floorDiv(x->range.low, b);
      block == floorDiv(x->range.high, b))
    return x + low + -block * b;
  if (Int common = gcd(getContent(Polynomial(x)), gcd(x->divisor, b));
      common > 1)
    return remainder(divideThrough(x, common), b / common) * common + low;
  Int step = gcd(x->divisor, b);
  return low + make(Kind::Remainder, {x, terms.constant(b)}, {Int(0), b - step},
                    step);
}

Term mlir::kernel::quotient(Term a, Term b) {
  if (b->isConstant() || b->range.high <= 0)
    return quotient(a, b->range.high);
  Int least = std::max(b->range.low, Int(1));
  const auto &[low, high] = a->range;
  Interval range = {floorDiv(low, low < 0 ? least : b->range.high),
                    floorDiv(high, high < 0 ? b->range.high : least)};
  if (b->range.low <= 0)
    range = {std::min(range.low, Int(0)), std::max(range.high, Int(0))};
  // With a divisor of known factors, a low part cannot reach the next multiple.
  return make(Kind::Quotient, {splitLow(a, b->divisor).high, b}, range);
}

Term mlir::kernel::remainder(Term a, Term b) {
  if (b->isConstant() || b->range.high <= 0)
    return remainder(a, b->range.high);
  auto [x, low] = splitLow(a, b->divisor);
  Int step = gcd(x->divisor, b->divisor);
  Interval range = {Int(0), b->range.high - 1};
  if (x->range.low >= 0)
    range.high = std::min(range.high, x->range.high);
  if (b->range.low <= 0)
    range = {std::min(range.low, x->range.low),
             std::max(range.high, x->range.high)};
  range.high = floorDiv(range.high, step) * step;
  return low + make(Kind::Remainder, {x, b}, range, step);
}

Term mlir::kernel::wrap(Term a, unsigned bits) {
  Interval type = Interval::ofSigned(bits);
  if (type.contains(a->range))
    return a;
  Int half = -type.low, modulus = half * 2;
  auto [x, low] = splitLow(a, half);
  Int turns = floorDiv(x->range.low + half, modulus);
  if (turns == floorDiv(x->range.high + half, modulus))
    return a + -turns * modulus;
  Int step = gcd(x->divisor, modulus);
  if (step == modulus)
    return low;
  return low + make(Kind::Wrap, {x}, {type.low, half - step}, step, Int(bits));
}

Term mlir::kernel::minimum(Term a, Term b) {
  if (Term first = atMost(a, b); first->isTrue() || atMost(b, a)->isTrue())
    return first->isTrue() ? a : b;
  return make(Kind::Min, ordered(a, b),
              {std::min(a->range.low, b->range.low),
               std::min(a->range.high, b->range.high)},
              gcd(a->divisor, b->divisor));
}

Term mlir::kernel::maximum(Term a, Term b) {
  if (Term second = atMost(a, b); second->isTrue() || atMost(b, a)->isTrue())
    return second->isTrue() ? b : a;
  return make(Kind::Max, ordered(a, b),
              {std::max(a->range.low, b->range.low),
               std::max(a->range.high, b->range.high)},
              gcd(a->divisor, b->divisor));
}

Term mlir::kernel::choose(Term condition, Term a, Term b) {
  if (a == b || condition->isTrue())
    return a;
  if (condition->isFalse())
    return b;
  if (a->isCondition())
    return (condition & a) | (~condition & b);
  // What both arms share stays outside, where its regularity can be seen.
  Polynomial shared, left(a), right(b);
  for (const Monomial &x : left.monomials)
    for (const Monomial &y : right.monomials)
      if (x.factor == y.factor && x.coefficient == y.coefficient)
        shared.monomials.push_back(x);
  if (left.constant == right.constant)
    shared.constant = left.constant;
  Term outside = a->builder->sum(std::move(shared));
  a = a - outside;
  b = b - outside;
  return outside + make(Kind::Choose, {condition, a, b},
                        {std::min(a->range.low, b->range.low),
                         std::max(a->range.high, b->range.high)},
                        gcd(a->divisor, b->divisor));
}

/// The bits of `a` that `mask` has, as a sum of fields; null if there would be
/// too many.
static Term keepBits(Term a, Int mask) {

  Term total = a->builder->constant(0);
  for (unsigned fields = 0; mask != 0; ++fields) {
    Int start(getPowerOfTwoFactor(mask));
    if (!budgets::maskFields.allows(fields + 1) || (mask / start) % 2 == 0)
      return {};
    Term shifted = quotient(a, start);
    Int carry = mask / start + 1;
    if (carry == 0)
      return total + shifted * start;
    Int size(getPowerOfTwoFactor(carry));
    total = total + remainder(shifted, size) * start;
    mask -= (size - 1) * start;
  }
  return total;
}

static Term combineWithConstant(Kind kind, Term a, const Int &mask) {
  Term inside = keepBits(a, mask);
  if (kind == Kind::BitAnd)
    return inside;
  Term outside = keepBits(a, -mask - 1);
  if (!inside || !outside)
    return {};
  return kind == Kind::BitOr ? outside + mask : outside - inside + mask;
}

static Term combineBits(Kind kind, Term a, Term b) {
  if (a == b)
    return kind == Kind::BitXor ? a->builder->constant(0) : a;
  for (auto [x, y] : {std::pair(a, b), std::pair(b, a)}) {
    if (y->isConstant())
      if (Term fields = combineWithConstant(kind, x, y->constant))
        return fields;
    // Where one side has only zeros, the other's bits pass or vanish.
    auto [high, low] = splitLow(x, Int(getPowerOfTwoFactor(y->divisor)));
    if (x->range.low >= 0 && x->range.high < getPowerOfTwoFactor(y->divisor))
      return kind == Kind::BitAnd ? a->builder->constant(0) : x + y;
    if (high != x)
      return combineBits(kind, high, y) +
             (kind == Kind::BitAnd ? low * 0 : low);
  }

  Int reach(1);
  for (const Int &end :
       {-a->range.low - 1, a->range.high, -b->range.low - 1, b->range.high})
    while (reach <= end)
      reach *= 2;
  Interval range = {-reach, reach - 1};
  if (a->range.low >= 0 && b->range.low >= 0)
    range.low = 0;
  int64_t left = getPowerOfTwoFactor(a->divisor);
  int64_t right = getPowerOfTwoFactor(b->divisor);
  Int step(kind == Kind::BitAnd ? std::max(left, right)
                                : std::min(left, right));
  if (kind == Kind::BitAnd)
    for (Term side : {a, b})
      if (side->range.low >= 0)
        range = {Int(0), std::min(range.high, side->range.high)};
  range.high = floorDiv(range.high, step) * step;
  return make(kind, ordered(a, b), range, step);
}

Term mlir::kernel::bitAnd(Term a, Term b) {
  return combineBits(Kind::BitAnd, a, b);
}

Term mlir::kernel::bitOr(Term a, Term b) {
  return combineBits(Kind::BitOr, a, b);
}

Term mlir::kernel::bitXor(Term a, Term b) {
  return combineBits(Kind::BitXor, a, b);
}

Term mlir::kernel::notNegative(Term a) {
  if (a->range.low >= 0 || a->range.high < 0)
    return a->builder->truth(a->range.low >= 0);
  Term x = splitLow(a, Int(0)).high;
  return makeCondition(Kind::NotNegative,
                       divideThrough(x, getContent(Polynomial(x))));
}

Term mlir::kernel::isZero(Term a) {
  TermBuilder &terms = *a->builder;
  if (a->isConstant() || a->range.low > 0 || a->range.high < 0)
    return terms.truth(a->isConstant() && a->constant == 0);
  Polynomial x(a);
  Int common;
  for (const Monomial &monomial : x.monomials)
    common = gcd(common, getDivisor(monomial));
  if (x.constant % common != 0)
    return terms.truth(false);
  // A low part that can equal only one multiple of the step must equal it.
  for (const Int &step : getSteps(x, Int(0))) {
    std::optional<Digits> digits = splitAt(x, step, 2, terms);
    if (!digits || digits->low->isConstant())
      continue;
    const Interval &range = digits->low->range;
    if (range.low > 0)
      return isZero(digits->high + step) & isZero(digits->low + -step);
    if (range.high < step)
      return isZero(digits->high) & isZero(digits->low);
  }
  Term reduced = divideThrough(a, getContent(x));
  return makeCondition(Kind::Zero,
                       x.monomials[0].coefficient < 0 ? -reduced : reduced);
}

Term mlir::kernel::within(Term a, const Interval &range) {
  return notNegative(a + -range.low) & notNegative(-a + range.high);
}

Term mlir::kernel::operator~(Term a) {
  if (a->is(Kind::Not))
    return a->operands[0];
  if (a->isTrue())
    return a->builder->truth(false);
  if (a->is(Kind::NotNegative))
    return notNegative(-a->operands[0] - 1);
  return makeCondition(Kind::Not, a);
}

Term mlir::kernel::operator&(Term a, Term b) { return a->builder->all({a, b}); }

Term mlir::kernel::operator|(Term a, Term b) { return ~(~a & ~b); }
