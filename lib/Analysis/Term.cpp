//===- Term.cpp - Uniquing terms, and their polynomials -------------------===//

#include "kernel/Analysis/Term.h"

#include "kernel/Analysis/Budgets.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

Int mlir::kernel::powerOfTwo(unsigned exponent) {
  if (exponent < 63)
    return Int(int64_t(1) << exponent);
  return Int(APInt::getOneBitSet(exponent + 2, exponent));
}

static bool fitsInWord(const Int &value) {
  return value >= INT64_MIN && value <= INT64_MAX;
}

APInt mlir::kernel::toAPInt(const Int &value, unsigned bits) {
  if (fitsInWord(value))
    return APInt(64, int64_t(value), /*isSigned=*/true).sextOrTrunc(bits);
  Int base = powerOfTwo(32);
  return toAPInt(floorDiv(value, base), bits).shl(32) +
         uint64_t(int64_t(mod(value, base)));
}

int64_t mlir::kernel::getPowerOfTwoFactor(const Int &value) {
  constexpr int64_t most = int64_t(1) << 62;
  auto low = int64_t(mod(value, Int(most)));
  return low ? int64_t(1) << llvm::countr_zero(uint64_t(low)) : most;
}

Interval Interval::ofSigned(unsigned bits) {
  if (bits <= 64)
    return of(llvm::minIntN(bits), llvm::maxIntN(bits));
  return {-powerOfTwo(bits - 1), powerOfTwo(bits - 1) - 1};
}

Polynomial::Polynomial(Term term) {
  if (!term->is(Kind::Sum)) {
    monomials.push_back({term, Int(1)});
    return;
  }
  constant = term->constant;
  for (auto [factor, coefficient] :
       llvm::zip(term->operands, term->coefficients))
    monomials.push_back({factor, coefficient});
}

llvm::hash_code mlir::kernel::hash_value(const Symbol &symbol) {
  llvm::hash_code hash = llvm::hash_combine(symbol.role, symbol.value,
                                            symbol.op, symbol.iteration);
  if (const auto *digit = std::get_if<Symbol::Digit>(&symbol.detail))
    return llvm::hash_combine(hash, digit->low, digit->bits, digit->group);
  if (const auto *quantity = std::get_if<Symbol::Quantity>(&symbol.detail))
    return llvm::hash_combine(hash, *quantity);
  return llvm::hash_combine(hash, symbol.getDimension());
}

size_t TermBuilder::Hash::operator()(const TermNode *node) const {
  // Terms are made by the million, so this is cheaper than `hash_combine`.
  auto hash = size_t(node->kind);
  auto mix = [&](size_t word) {
    hash = (std::rotl(hash, 5) ^ word) * 0x9E3779B97F4A7C15;
  };
  auto mixNumber = [&](const Int &number) {
    mix(fitsInWord(number) ? size_t(int64_t(number))
                           : size_t(llvm::hash_value(number)));
  };
  mixNumber(node->constant);
  llvm::for_each(node->coefficients, mixNumber);
  for (Term operand : node->operands)
    mix(operand->id);
  if (node->is(Kind::Variable))
    mix(hash_value(node->symbol));
  return hash;
}

bool TermBuilder::Equal::operator()(const TermNode *a,
                                    const TermNode *b) const {
  if (a->kind != b->kind || a->constant != b->constant ||
      a->operands != b->operands || a->coefficients != b->coefficients)
    return false;
  return !a->is(Kind::Variable) ||
         (a->symbol == b->symbol && a->range.low == b->range.low &&
          a->range.high == b->range.high && a->divisor == b->divisor &&
          a->limit == b->limit);
}

TermBuilder::TermBuilder() {
  TermNode node;
  node.kind = Kind::All;
  node.range = Interval::of(1, 1);
  trueTerm = intern(node);
  node.kind = Kind::Not;
  node.range = Interval::of(0, 0);
  node.operands = {trueTerm};
  falseTerm = intern(node);
}

/// An `Int` that has once been large stays slow, and hashes differently.
static void shrink(Int &value) {
  if (fitsInWord(value))
    value = Int(int64_t(value));
}

Term TermBuilder::find(TermNode &node) {
  shrink(node.constant);
  llvm::for_each(node.coefficients, shrink);
  auto known = unique.find(&node);
  return known == unique.end() ? Term() : *known;
}

Term TermBuilder::intern(TermNode node) {
  if (Term known = find(node))
    return known;
  shrink(node.range.low);
  shrink(node.range.high);
  shrink(node.divisor);
  for (Term operand : node.operands) {
    node.elementBits |= operand->elementBits;
    node.isLaunchValue &= operand->isLaunchValue;
    node.hasData |= operand->hasData;
    node.depth = std::max(node.depth, operand->depth + 1);
  }
  node.id = nodes.size();
  node.builder = this;
  nodes.push_back(std::move(node));
  return *unique.insert(&nodes.back()).first;
}

Term TermBuilder::constant(const Int &value) {
  Polynomial polynomial;
  polynomial.constant = value;
  return sum(std::move(polynomial));
}

Term TermBuilder::variable(const Symbol &symbol, Interval range,
                           const VariableOptions &options) {
  const Int &step = options.divisor;
  if (step > 1)
    range = {ceilDiv(range.low, step) * step,
             floorDiv(range.high, step) * step};
  if (step == 0 || range.low >= range.high)
    return constant(step == 0 ? step : range.low);
  TermNode node;
  node.kind = Kind::Variable;
  node.symbol = symbol;
  node.range = std::move(range);
  node.divisor = step;
  node.limit = options.limit;
  node.elementBits = options.elementBits;
  node.isLaunchValue = symbol.isLaunchValue();
  node.hasData = symbol.role >= Symbol::Role::Carried;
  if (options.element)
    node.operands = {options.element};
  return intern(std::move(node));
}

static bool byAge(Term a, Term b) { return a->id < b->id; }

Term TermBuilder::sum(Polynomial polynomial) {
  auto &monomials = polynomial.monomials;
  llvm::sort(monomials, [](const Monomial &a, const Monomial &b) {
    return byAge(a.factor, b.factor);
  });
  TermNode node;
  node.constant = polynomial.constant;
  for (size_t i = 0; i < monomials.size();) {
    Term factor = monomials[i].factor;
    Int coefficient;
    for (; i < monomials.size() && monomials[i].factor == factor; ++i)
      coefficient += monomials[i].coefficient;
    if (coefficient == 0)
      continue;
    node.operands.push_back(factor);
    node.coefficients.push_back(std::move(coefficient));
  }
  if (node.operands.size() == 1 && node.coefficients[0] == 1 &&
      node.constant == 0)
    return node.operands[0];
  if (Term known = find(node))
    return known;

  node.range = {node.constant, node.constant};
  node.divisor = abs(node.constant);
  node.degree = 0;
  for (auto [factor, coefficient] :
       llvm::zip(node.operands, node.coefficients)) {
    const Interval &range = factor->range;
    bool rises = coefficient > 0;
    node.range.low += coefficient * (rises ? range.low : range.high);
    node.range.high += coefficient * (rises ? range.high : range.low);
    node.divisor = gcd(node.divisor, abs(coefficient) * factor->divisor);
    node.degree = std::max(node.degree, factor->degree);
  }
  return intern(std::move(node));
}

Term TermBuilder::product(ArrayRef<Term> factors) {
  if (factors.size() <= 1)
    return factors.empty() ? constant(1) : factors[0];
  TermNode node;
  node.kind = Kind::Product;
  node.operands.assign(factors.begin(), factors.end());
  llvm::sort(node.operands, byAge);
  if (Term known = find(node))
    return known;
  node.range = Interval::of(1, 1);
  node.degree = 0;
  for (Term factor : factors) {
    const Interval &a = node.range, &b = factor->range;
    auto [low, high] = std::minmax(
        {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    node.range = {low, high};
    node.divisor *= factor->divisor;
    node.degree += factor->degree;
  }
  if (factors.size() == 2 && factors[0] == factors[1])
    node.range.low = std::max(node.range.low, Int(0));
  return intern(std::move(node));
}

Term TermBuilder::all(ArrayRef<Term> conditions) {
  TermNode node;
  node.kind = Kind::All;
  node.range = Interval::of(0, 1);
  for (Term condition : conditions) {
    if (condition->isFalse())
      return falseTerm;
    llvm::append_range(node.operands, getConjuncts(condition));
  }
  llvm::sort(node.operands, byAge);
  node.operands.erase(llvm::unique(node.operands), node.operands.end());
  return node.operands.size() == 1 ? node.operands[0] : intern(std::move(node));
}

Term TermBuilder::any(ArrayRef<Term> conditions) {
  return ~all(llvm::map_to_vector(conditions, [](Term c) { return ~c; }));
}

SmallVector<Term, 4> mlir::kernel::getFactors(Term term) {
  if (term->is(Kind::Product))
    return {term->operands.begin(), term->operands.end()};
  return {term};
}

SmallVector<Term, 4> mlir::kernel::getConjuncts(Term condition) {
  if (condition->is(Kind::All))
    return {condition->operands.begin(), condition->operands.end()};
  return {condition};
}

Term mlir::kernel::operator+(Term a, Term b) {
  Polynomial total(a), other(b);
  total.constant += other.constant;
  llvm::append_range(total.monomials, other.monomials);
  return a->builder->sum(std::move(total));
}

Term mlir::kernel::operator-(Term a, Term b) {
  Polynomial total(a), other(b);
  total.constant -= other.constant;
  for (const Monomial &monomial : other.monomials)
    total.monomials.push_back({monomial.factor, -monomial.coefficient});
  return a->builder->sum(std::move(total));
}

Term mlir::kernel::operator+(Term a, const Int &b) {
  if (b == 0)
    return a;
  Polynomial total(a);
  total.constant += b;
  return a->builder->sum(std::move(total));
}

Term mlir::kernel::operator*(Term a, const Int &b) {
  if (b == 1)
    return a;
  Polynomial scaled(a);
  scaled.constant *= b;
  for (Monomial &monomial : scaled.monomials)
    monomial.coefficient *= b;
  return a->builder->sum(std::move(scaled));
}

Term mlir::kernel::operator*(Term a, Term b) {
  if (a->isConstant())
    return b * a->constant;
  if (b->isConstant())
    return a * b->constant;
  Polynomial left(a), right(b), total;
  auto join = [&](Term x, Term y) {
    SmallVector<Term, 4> factors = getFactors(x);
    llvm::append_range(factors, getFactors(y));
    return a->builder->product(factors);
  };
  // A large product stays unexpanded, so that terms stay small.
  if (!budgets::productMonomials.allows(left.monomials.size() *
                                        right.monomials.size()))
    return join(a, b);
  total.constant = left.constant * right.constant;
  for (const Monomial &y : right.monomials)
    total.monomials.push_back({y.factor, y.coefficient * left.constant});
  for (const Monomial &x : left.monomials) {
    total.monomials.push_back({x.factor, x.coefficient * right.constant});
    for (const Monomial &y : right.monomials)
      total.monomials.push_back(
          {join(x.factor, y.factor), x.coefficient * y.coefficient});
  }
  return a->builder->sum(std::move(total));
}
