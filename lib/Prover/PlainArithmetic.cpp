//===- PlainArithmetic.cpp - An index as its author thinks of it ----------===//

#include "PlainArithmetic.h"

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/TermParts.h"
#include "kernel/Analysis/TermWalks.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

// A table indexed by a byte is usually whole; one indexed by more seldom is.
PlainArithmetic::PlainArithmetic(TermBuilder &terms)
    : bounds(terms, Int(256)), terms(terms), narrow(terms, powerOfTwo(16)),
      wide(terms, powerOfTwo(32)) {}

bool mlir::kernel::correctsSign(Term choice) {
  if (!choice->is(Kind::Choose) || !choice->operands[0]->is(Kind::NotNegative))
    return false;
  Term usual = choice->operands[1], other = choice->operands[2];
  Term gap = other - usual;
  if (other == -usual ||
      (gap->isConstant() &&
       (gap->constant == powerOfTwo(32) || gap->constant == powerOfTwo(64))))
    return true;
  // The other arm divides the negated operand, or by it.
  Term tested = dropLaunchPart(choice->operands[0]->operands[0]);
  return llvm::any_of(Polynomial(other).monomials, [&](const Monomial &x) {
    if (!x.factor->is(Kind::Quotient) && !x.factor->is(Kind::Remainder))
      return correctsSign(x.factor);
    return tested->isConstant() || !x.factor->isLaunchValue;
  });
}

Term mlir::kernel::foldRemainders(Term sum) {
  if (!sum->is(Kind::Sum) || sum->operands.size() < 2)
    return sum;
  for (Term monomial : sum->operands) {
    for (Term factor : getFactors(monomial)) {
      if (!factor->is(Kind::Quotient) || factor->isLaunchValue)
        continue;
      Term x = factor->operands[0], n = factor->operands[1];
      Term rest = x - n * factor;
      if (Term scale = findMultiple(sum, rest))
        return foldRemainders(sum + scale * (remainder(x, n) - rest));
    }
  }
  return sum;
}

/// Whether a sum that may wrap looks like an offset, and not like a hash.
static bool isOffset(Term exact) {
  constexpr int64_t largestPitch = 1 << 26;
  return llvm::all_of(Polynomial(exact).monomials, [](const Monomial &x) {
    return abs(x.coefficient) <= largestPitch;
  });
}

/// A condition that fails for a small grid over round numbers would mostly
/// fail, and leave the kernel its guards.
static bool holdsInPlainLaunch(Term condition) {
  Valuation launch;
  for (Term variable : getVariables(condition)) {
    Int value(variable->symbol.role == Symbol::Role::GridSize ? 2 : 4096);
    launch.set(variable,
               std::clamp(value, variable->range.low, variable->range.high));
  }
  return launch.holds(condition);
}

void PlainArithmetic::assume(Term all, ArrayRef<Term> subjects) {
  TermSet related;
  for (Term subject : subjects)
    collectParts(subject, related);
  // A fact's own arithmetic may rest on those that are nested less deeply.
  SmallVector<Term, 4> tests = getConjuncts(all);
  llvm::sort(tests, [](Term a, Term b) {
    return std::pair(a->depth, a->id) < std::pair(b->depth, b->id);
  });
  for (Term test : tests) {
    bool isRelated = hasPart(test, [&](Term part) {
      return part->is(Kind::Variable) && !part->isLaunchValue &&
             related.contains(part);
    });
    facts.push_back(isRelated ? simplify(test)
                              : Provisional{test, terms.truth(true)});
    bounds.assume(facts.back().term, facts.back().proviso);
  }
}

Term PlainArithmetic::getSignCondition(Term term) {
  if (signConditions.contains(term) ||
      !budgets::signConditions.allows(signConditions.size() + 1))
    return signConditions.lookup(term);
  signConditions[term] = Term();
  auto [plain, proviso] = simplify(term);
  Term sign = keepIfCheckable(bounds.ensureAtMost(terms.constant(0), plain));
  // Sizes that are all large overflow together, which says nothing of signs.
  if (sign && holdsInPlainLaunch(sign))
    signConditions[term] = sign & proviso;
  return signConditions[term];
}

Term PlainArithmetic::getFitCondition(Term exact, unsigned bits) {
  Interval type = Interval::ofSigned(bits);
  for (UpperBounds *each : {bits > 32 ? &wide : &narrow, &bounds}) {
    Term low = each->ensureAtMost(terms.constant(type.low), exact);
    Term high =
        low ? each->ensureAtMost(exact, terms.constant(type.high)) : low;
    if (Term fits = keepIfCheckable(high ? low & high : high))
      return fits;
  }
  return {};
}

Provisional PlainArithmetic::compute(Term term) {
  if (correctsSign(term)) {
    if (Term holds = getSignCondition(term->operands[0]->operands[0])) {
      auto [arm, proviso] = simplify(term->operands[1]);
      return {arm, holds & proviso};
    }
  }
  SmallVector<Term> operands, provisos;
  for (Term operand : term->operands) {
    auto [plain, proviso] = simplify(operand);
    operands.push_back(plain);
    provisos.push_back(proviso);
  }
  Term plain = rebuild(term, operands);
  if (term->is(Kind::Wrap) && plain != operands[0] && isOffset(operands[0])) {
    if (Term fits = getFitCondition(operands[0], int64_t(term->constant))) {
      provisos.push_back(fits);
      plain = operands[0];
    }
  }
  return {foldRemainders(plain), terms.all(provisos)};
}

Provisional PlainArithmetic::simplify(Term term) {
  if (term->operands.empty() || term->is(Kind::Variable))
    return {term, terms.truth(true)};
  if (auto found = known.find(term); found != known.end())
    return found->second;
  Provisional plain = compute(term);
  return known[term] = plain;
}
