//===- Lemmas.cpp - Linear consequences of what atoms mean ----------------===//
//
// Products are related by multiplying a test of the query by a factor. To prove
// r * C + c < R * C from r < R and c < C, the test R - r - 1 >= 0 is multiplied
// by C, giving R*C - r*C - C >= 0, which is linear in the atoms R*C and r*C.
// Where the query only implies such a test, it is enough that it has both
// products: two that share a factor are ordered as their other factors are.
//
//===----------------------------------------------------------------------===//

#include "Methods.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/TermParts.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

static Term defineQuotient(Term q, Term x, Term y) {
  Term positive = notNegative(y - 1);
  Term lemma = implies(positive, atMost(y * q, x) & less(x, y * q + y)) &
               implies(~positive, isZero(q));
  if (y->isConstant())
    return lemma;
  return lemma & implies(notNegative(x), notNegative(q) & atMost(q, x)) &
         implies(positive & ~notNegative(x), ~notNegative(q) & atMost(x, q));
}

static Term defineRemainder(Term r, Term x, Term y) {
  Term lemma = equal(r, x - y * quotient(x, y));
  if (y->isConstant())
    return lemma;
  return lemma & implies(notNegative(y - 1), notNegative(r) & less(r, y)) &
         implies(notNegative(x), notNegative(r) & atMost(r, x));
}

static Term defineBitAnd(Term both, Term a, Term b) {
  return implies(notNegative(a), notNegative(both) & atMost(both, a)) &
         implies(notNegative(b), notNegative(both) & atMost(both, b)) &
         implies(~notNegative(a) & ~notNegative(b),
                 atMost(both, a) & atMost(both, b) & less(a + b, both));
}

static Term define(Term atom) {
  ArrayRef<Term> operands = atom->operands;
  if (atom->is(Kind::Variable) || atom->is(Kind::Product))
    return atom->builder->truth(true);
  Term a = operands.front(), b = operands.back();
  switch (atom->kind) {
  case Kind::Quotient:
    return defineQuotient(atom, a, b);
  case Kind::Remainder:
    return defineRemainder(atom, a, b);
  case Kind::Wrap:
    return implies(within(a, Interval::ofSigned(int64_t(atom->constant))),
                   equal(atom, a));
  case Kind::Min:
    return atMost(atom, a) & atMost(atom, b) &
           implies(atMost(a, b), atMost(a, atom)) &
           implies(atMost(b, a), atMost(b, atom));
  case Kind::Max:
    return atMost(a, atom) & atMost(b, atom) &
           implies(atMost(b, a), atMost(atom, a)) &
           implies(atMost(a, b), atMost(atom, b));
  case Kind::Choose:
    return implies(a, equal(atom, operands[1])) & implies(~a, equal(atom, b));
  case Kind::BitAnd:
    return defineBitAnd(atom, a, b);
  case Kind::BitOr:
    return equal(atom, a + b - bitAnd(a, b));
  default:
    return equal(atom, a + b - bitAnd(a, b) * 2);
  }
}

/// Adds the tests in `condition`, each as it would have to hold.
static void collectTests(Term condition, bool holds, TermSet &tests,
                         DenseSet<std::pair<Term, unsigned>> &seen) {
  if (!seen.insert({condition, holds}).second)
    return;
  if (condition->is(Kind::NotNegative)) {
    tests.insert(holds ? condition : ~condition);
  } else if (condition->is(Kind::Zero)) {
    Term x = condition->operands[0];
    if (holds)
      tests.insert(condition);
    else
      tests.insert_range(ArrayRef{notNegative(x - 1), notNegative(-x - 1)});
  } else {
    for (Term operand : condition->operands)
      collectTests(operand, holds != condition->is(Kind::Not), tests, seen);
  }
}

namespace {
class ProductLemmas {
public:
  ProductLemmas(Term condition, const TermSet &parts) {
    for (Term part : parts)
      if (part->is(Kind::Product))
        products.insert(part);
    DenseSet<std::pair<Term, unsigned>> seen;
    if (!products.empty())
      collectTests(condition, true, tests, seen);
  }

  /// Lemmas among the products at hand come first; then those that bring one or
  /// two more, and those that the newcomers allow.
  SmallVector<Term> generate() {
    for (unsigned newcomers : {0, 2, 0})
      for (Term product : SmallVector<Term>(products.getArrayRef()))
        relate(product, newcomers);
    return lemmas.takeVector();
  }

private:
  bool hasRoom() const {
    return budgets::productLemmas.allows(lemmas.size() + 1);
  }

  void relate(Term product, unsigned newcomers) {
    if (!hasRoom())
      return;
    for (Term factor : product->operands) {
      Term rest = getCofactor(product, factor);
      const Interval &range = factor->range;
      multiply(factor + -std::max(range.low, Int(0)), false, rest, 1);
      if (range.low < 0)
        multiply(-factor, false, rest, 1);
      multiply(-factor + range.high, false, rest, 1);
    }
    for (Term test : tests) {
      if (!test->is(Kind::NotNegative) && !test->is(Kind::Zero))
        continue;
      for (const Monomial &monomial : Polynomial(test->operands[0]).monomials)
        if (Term rest = getCofactor(product, monomial.factor);
            rest && !rest->isConstant())
          multiply(test->operands[0], test->is(Kind::Zero), rest, newcomers);
    }
  }

  /// What x >= 0, or x == 0, says of x * y.
  void multiply(Term x, bool isEquation, Term y, unsigned newcomers) {
    if (done.contains({x, y, isEquation}) || !hasRoom())
      return;
    // A large constant would become a coefficient, and slow every pivot.
    if (abs(Polynomial(x).constant) > int64_t(budgets::lemmaConstant.limit))
      return budgets::lemmaConstant.add();
    SmallVector<Term> fresh;
    for (const Monomial &monomial : Polynomial(x).monomials) {
      SmallVector<Term, 4> factors = getFactors(y);
      factors.append(getFactors(monomial.factor));
      if (Term product = y->builder->product(factors);
          !products.contains(product))
        fresh.push_back(product);
      if (fresh.size() > newcomers)
        return;
    }
    products.insert_range(fresh);
    done.insert({x, y, isEquation});
    Term scaled = x * y;
    if (isEquation) {
      lemmas.insert(implies(isZero(x), isZero(scaled)));
      return;
    }
    lemmas.insert(
        implies(notNegative(x) & notNegative(y), notNegative(scaled)));
    if (y->range.low < 0)
      lemmas.insert(
          implies(notNegative(x) & notNegative(-y), notNegative(-scaled)));
  }

  TermSet products, tests, lemmas;
  DenseSet<std::tuple<Term, Term, unsigned>> done;
};
} // namespace

/// How a * c and b * c compare; null unless the products are of that form.
static Term compareProducts(Term first, Term second) {
  if (first->operands.size() != second->operands.size())
    return {};
  for (Term a : first->operands) {
    Term c = getCofactor(first, a), b = getCofactor(second, c);
    if (!b)
      continue;
    auto order = [&](Term gap) {
      return implies(notNegative(gap) & notNegative(c), notNegative(gap * c));
    };
    return order(a - b - 1) & order(b - a - 1) &
           implies(equal(a, b), equal(first, second));
  }
  return {};
}

/// Dividing by m * y is dividing by y and then by m; null unless `coarse` and
/// `fine` are div(x, m * y) and div(x, y).
static Term compareQuotients(Term coarse, Term fine) {
  Term x = fine->operands[0], y = fine->operands[1], step = coarse->operands[1];
  Polynomial whole(step), part(y);
  if (coarse->operands[0] != x || whole.monomials.size() != 1 ||
      part.monomials.size() != 1 || whole.constant != 0 || part.constant != 0)
    return {};
  const Monomial &big = whole.monomials[0], &small = part.monomials[0];
  Term rest = getCofactor(big.factor, small.factor);
  if (!rest || big.coefficient % small.coefficient != 0)
    return {};
  Term m = rest * (big.coefficient / small.coefficient);
  return implies(
      notNegative(y - 1) & notNegative(m - 1),
      atMost(m * coarse, fine) & less(fine, m * coarse + m) &
          implies(atMost(x, step * coarse), equal(fine, m * coarse)));
}

/// What ties two atoms of one kind together.
static SmallVector<Term> comparePairs(const TermSet &parts, Kind kind) {
  auto atoms =
      llvm::filter_to_vector(parts, [&](Term part) { return part->is(kind); });
  SmallVector<Term> lemmas;
  for (auto [i, a] : llvm::enumerate(atoms)) {
    for (Term b : ArrayRef(atoms).take_front(i)) {
      Term lemma = kind == Kind::Product ? compareProducts(a, b)
                                         : compareQuotients(a, b);
      if (!lemma && kind == Kind::Quotient)
        lemma = compareQuotients(b, a);
      if (lemma && !budgets::pairLemmas.allows(lemmas.size() + 1))
        return lemmas;
      if (lemma)
        lemmas.push_back(lemma);
    }
  }
  return lemmas;
}

Term mlir::kernel::addLemmas(Term condition) {
  TermSet parts;
  collectParts(condition, parts);
  SmallVector<Term> all = {condition};
  // A lemma may bring new atoms, which the loop then reaches too.
  for (size_t i = 0; i < parts.size() && budgets::lemmaParts.allows(i + 1);
       ++i) {
    if (!isAtom(parts[i]))
      continue;
    all.push_back(define(parts[i]));
    collectParts(all.back(), parts);
  }
  TermBuilder &terms = *condition->builder;
  Term defined = terms.all(all);
  return defined & terms.all(ProductLemmas(defined, parts).generate()) &
         terms.all(comparePairs(parts, Kind::Product)) &
         terms.all(comparePairs(parts, Kind::Quotient));
}

/// The planes that touch x * y at the model's point.
static Term refineProduct(Term product, function_ref<Int(Term)> model) {
  Term x = product->operands[0], y = getCofactor(product, x);
  Int a = model(x), b(1);
  for (Term factor : getFactors(y))
    b *= model(factor);
  Term dx = x + -a, dy = y + -b, excess = product - x * b - y * a + a * b;
  auto up = [](Term d) { return notNegative(d); };
  return implies((up(dx) & up(dy)) | (up(-dx) & up(-dy)), up(excess)) &
         implies((up(dx) & up(-dy)) | (up(-dx) & up(dy)), up(-excess));
}

/// Spells out the bits of a & b, for operands no larger than the model's.
static Term refineBitAnd(Term both, function_ref<Int(Term)> model) {
  Term a = both->operands[0], b = both->operands[1];
  TermBuilder &terms = *both->builder;
  unsigned bits = 1;
  while (powerOfTwo(bits) <= std::max(abs(model(a)), abs(model(b))))
    ++bits;
  Int reach = powerOfTwo(bits);
  if (!budgets::spelledBits.allows(bits))
    return implies(within(a, {Int(0), reach - 1}) &
                       within(b, {Int(0), reach - 1}),
                   notNegative(both - a - b + (reach - 1))) &
           implies(isZero(a + -model(a)) & isZero(b + -model(b)),
                   isZero(both + -applyOperation(both, {model(a), model(b)})));
  Term total = choose(~notNegative(a) & ~notNegative(b), terms.constant(-reach),
                      terms.constant(0));
  for (unsigned bit = 0; bit < bits; ++bit) {
    auto isSet = [&](Term x) {
      return notNegative(remainder(quotient(x, powerOfTwo(bit)), Int(2)) - 1);
    };
    total = total + choose(isSet(a) & isSet(b), terms.constant(powerOfTwo(bit)),
                           terms.constant(0));
  }
  Interval small = {-reach, reach - 1};
  return implies(within(a, small) & within(b, small), equal(both, total));
}

Term mlir::kernel::getRefinement(Term atom, function_ref<Int(Term)> model) {
  if (atom->is(Kind::Product))
    return refineProduct(atom, model);
  if (atom->is(Kind::BitAnd))
    return refineBitAnd(atom, model);
  if (!atom->is(Kind::Wrap))
    return atom->builder->truth(true);
  Term x = atom->operands[0];
  Int half = powerOfTwo(int64_t(atom->constant) - 1);
  return equal(atom, x - quotient(x + half, half * 2) * (half * 2));
}
