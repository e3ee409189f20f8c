//===- LaunchBounds.cpp - Bounding a term by launch values ----------------===//
//
// Take a load of x[row * pitch + column] under the mask column < n, where row
// is program_id.x and column is an element of a tile of 128. Its index is
//
//   wrap32(wrap32(program_id.x * pitch) + column)
//
// `PlainArithmetic` first drops each wrap, and notes the launch condition under
// which it does not happen. `Bounds` then looks for an upper bound of the rest.
// It gathers the sum by its launch factors, and bounds what each multiplies:
//
//   pitch * (program_id.x)   the variable's limit is num_programs.x - 1; as
//   pitch
//                            may be negative, both ends are tried
//   1 * (column)             adding the fact n - 1 - column >= 0 cancels column
//                            and leaves n - 1; its own range gives 127
//
// So the index is at most max(0, pitch * (num_programs.x - 1)) + min(127, n -
// 1), and the launcher checks that this is less than x.shape[0]. A lower bound
// is the negated upper bound of the negated term.
//
// A bound need hold only where the facts do, and where the launch meets the
// conditions that were gathered on the way.
//
//===----------------------------------------------------------------------===//

#include "kernel/Prover/LaunchBounds.h"

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/TermWalks.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "launch-bounds"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

namespace {
/// Every bound is null where none is known.
class Bounds {
public:
  Bounds(Term facts, const Int &modest)
      : terms(*facts->builder), modest(modest) {
    assume(facts);
  }

  Term upper(Term term);
  Term lower(Term term) {
    Term bound = upper(-term);
    return bound ? -bound : Term();
  }

  /// What the bounds rely on: that the wraps they looked through do not happen.
  SmallVector<Term> conditions;

private:
  void assume(Term condition);
  Term boundByParts(Term term);
  Term boundLinear(Polynomial sum);
  Term boundByFacts(Polynomial &sum);
  Term boundPlainly(const Polynomial &sum);
  Term boundAtom(Term atom, bool above);
  Term boundByMeaning(Term atom, bool above);
  Term boundProduct(Term a, Term b, bool above);
  Term bound(Term term, bool above) {
    return above ? upper(term) : lower(term);
  }

  TermBuilder &terms;
  Int modest;
  /// Terms that are not negative; one in use is null for the time.
  SmallVector<Term> facts;
  unsigned factsInUse = 0, armsEntered = 0;
  /// Upper bounds, each with the conditions that it relies on.
  DenseMap<Term, std::pair<Term, Term>> known;
  unsigned steps = 0;
};
} // namespace

static Term getLooser(Term a, Term b, bool above) {
  return !a || !b ? Term() : above ? maximum(a, b) : minimum(a, b);
}

static Term getTighter(Term a, Term b, bool above) {
  return a && b ? getLooser(a, b, !above) : a ? a : b;
}

void Bounds::assume(Term condition) {
  for (Term test : getConjuncts(condition)) {
    if (test->isLaunchValue)
      continue;
    if (test->is(Kind::NotNegative) || test->is(Kind::Zero))
      facts.push_back(test->operands[0]);
    if (test->is(Kind::Zero))
      facts.push_back(-test->operands[0]);
  }
}

Term Bounds::upper(Term term) {
  if (term->isLaunchValue)
    return term;
  if (auto found = known.find(term); found != known.end()) {
    conditions.push_back(found->second.second);
    return found->second.first;
  }
  if (!budgets::launchBoundSteps.allows(++steps))
    return {};
  size_t before = conditions.size();
  Term limit = boundByParts(term);
  if (!limit)
    conditions.truncate(before);
  // A bound may hold only in its arm, and a failure only for want of a fact.
  if (!armsEntered && (limit || !factsInUse))
    known[term] = {limit, terms.all(ArrayRef(conditions).drop_front(before))};
  return limit;
}

Term Bounds::boundByParts(Term term) {
  // Gather the sum as launch values times sums of the other terms.
  Polynomial all(term);
  llvm::MapVector<Term, Polynomial> groups;
  Term total = terms.constant(all.constant);
  for (const auto &[factor, coefficient] : all.monomials) {
    SmallVector<Term> fixed, varying;
    for (Term part : getFactors(factor))
      (part->isLaunchValue ? fixed : varying).push_back(part);
    if (varying.empty()) {
      total = total + factor * coefficient;
      continue;
    }
    // A factor of a product that was too large to multiply out is a sum.
    Polynomial part(terms.product(varying) * coefficient);
    Term scale = terms.product(fixed);
    total = total + scale * part.constant;
    llvm::append_range(groups[scale].monomials, part.monomials);
  }
  for (auto &[scale, sum] : groups) {
    Term part = scale->isConstant() ? boundLinear(sum)
                                    : boundProduct(scale, terms.sum(sum), true);
    if (!part)
      return {};
    total = total + part;
  }
  return total;
}

Term Bounds::boundLinear(Polynomial sum) {
  Term total = terms.constant(0);
  while (Term part = boundByFacts(sum))
    total = total + part;
  Term rest = boundPlainly(sum);
  return rest ? total + rest : Term();
}

/// Bounds some of the monomials of `sum` together, and takes them out of it.
Term Bounds::boundByFacts(Polynomial &sum) {
  Term best, covered;
  for (size_t i = 0; i < facts.size(); ++i) {
    Term fact = facts[i];
    if (!fact)
      continue;
    // Find those that the fact has too, negated and in one proportion.
    Polynomial matched;
    Int ours, theirs;
    for (const Monomial &x : Polynomial(fact).monomials) {
      for (const Monomial &y : sum.monomials) {
        if (x.factor != y.factor || x.coefficient * y.coefficient > 0 ||
            x.coefficient * ours != -y.coefficient * theirs)
          continue;
        ours = abs(y.coefficient);
        theirs = abs(x.coefficient);
        matched.monomials.push_back(y);
      }
    }
    Term part = matched.monomials.empty() ? Term() : terms.sum(matched);
    // A mask on a sum says more of it than the bounds of its parts do.
    bool coversMore = !covered || matched.monomials.size() >
                                      Polynomial(covered).monomials.size();
    if (!part || (!coversMore && part != covered))
      continue;
    facts[i] = Term();
    ++factsInUse;
    Term limit = upper(quotient(part * theirs, ours) + fact);
    --factsInUse;
    facts[i] = fact;
    if (!limit)
      continue;
    if (coversMore)
      best = boundPlainly(matched);
    covered = part;
    best = getTighter(best, quotient(limit * ours, theirs), true);
  }
  if (covered)
    sum = Polynomial(terms.sum(sum) - covered);
  return best;
}

Term Bounds::boundPlainly(const Polynomial &sum) {
  Term total = terms.constant(0);
  for (const auto &[factor, coefficient] : sum.monomials) {
    Term limit = boundAtom(factor, coefficient > 0);
    if (!limit)
      return {};
    total = total + limit * coefficient;
  }
  return total;
}

Term Bounds::boundProduct(Term a, Term b, bool above) {
  SmallVector<Term> ends;
  bool positive = a->range.low >= 0 && b->range.low >= 0;
  for (bool first : {false, true}) {
    for (bool second : {false, true}) {
      if ((positive && first != above) ||
          (a->range.low >= 0 && second != above))
        continue;
      Term x = bound(a, first), y = bound(b, second);
      if (!x || !y)
        return {};
      // Two lower bounds may both be negative, though their terms are not.
      if (positive && !above && y->range.low < 0)
        x = maximum(x, terms.constant(0));
      ends.push_back(x * y);
    }
  }
  Term result = ends[0];
  for (Term end : ends)
    result = getLooser(result, end, above);
  return result;
}

Term Bounds::boundAtom(Term atom, bool above) {
  if (atom->isLaunchValue)
    return atom;
  const Int &end = above ? atom->range.high : atom->range.low;
  bool isModest = abs(end) <= modest || (!atom->hasData && atom->elementBits &&
                                         atom->is(Kind::Variable));
  Term own = isModest ? terms.constant(end) : Term();
  // Looking inside would only add conditions on arithmetic that may well wrap.
  bool isTight = atom->is(Kind::Wrap) || (!above && end == 0) ||
                 (atom->is(Kind::Remainder) && atom->operands[1]->isConstant());
  if (own && isTight)
    return own;
  size_t before = conditions.size();
  Term limit = boundByMeaning(atom, above);
  if (!limit)
    conditions.truncate(before);
  return getTighter(own, limit, above);
}

Term Bounds::boundByMeaning(Term atom, bool above) {
  if (atom->is(Kind::Variable)) {
    if (above && atom->limit)
      return getLooser(upper(atom->limit), terms.constant(0), true);
    return {};
  }
  Term a = atom->operands.front(), b = atom->operands.back();
  Term zero = terms.constant(0);
  switch (atom->kind) {
  case Kind::Product:
    return boundProduct(a, terms.product(ArrayRef(atom->operands).drop_front()),
                        above);
  case Kind::Wrap: {
    Term low = lower(a), high = upper(a);
    if (!low || !high)
      return {};
    Interval type = Interval::ofSigned(int64_t(atom->constant));
    conditions.push_back(notNegative(low + -type.low) &
                         notNegative(-high + type.high));
    return above ? high : low;
  }
  case Kind::Quotient: {
    Term limit = bound(a, above);
    return limit && b->isLaunchValue ? quotient(limit, b)
                                     : getLooser(limit, zero, above);
  }
  case Kind::Remainder: {
    Term divisor = upper(b), least = b->range.low > 0 ? divisor : lower(b);
    if (!divisor || !least)
      return {};
    return choose(notNegative(least - 1), above ? divisor - 1 : zero,
                  terms.constant(above ? atom->range.high : atom->range.low));
  }
  case Kind::Min:
  case Kind::Max:
    return atom->is(Kind::Min) == above
               ? getTighter(bound(a, above), bound(b, above), above)
               : getLooser(bound(a, above), bound(b, above), above);
  case Kind::Choose: {
    auto boundArm = [&](Term condition, Term arm) {
      size_t before = facts.size();
      assume(condition);
      ++armsEntered;
      Term limit = bound(arm, above);
      --armsEntered;
      facts.truncate(before);
      return limit;
    };
    Term first = boundArm(a, atom->operands[1]), second = boundArm(~a, b);
    return first && second && a->isLaunchValue
               ? choose(a, first, second)
               : getLooser(first, second, above);
  }
  case Kind::BitAnd:
  case Kind::BitOr:
  case Kind::BitXor: {
    if (!above || a->range.low < 0 || b->range.low < 0)
      return {};
    Term x = upper(a), y = upper(b);
    if (atom->is(Kind::BitAnd))
      return getTighter(x, y, true);
    return x && y ? x + y : Term();
  }
  default:
    return {};
  }
}

Term mlir::kernel::getLaunchCondition(Term term, Term low, Term high,
                                      Term facts, const Int &modest) {
  LDBG() << "wanted: " << low << " <= " << term << " <= " << high;
  Bounds bounds(facts, modest);
  if (!atMost(low, term)->isTrue()) {
    Term least = bounds.lower(term);
    if (!least) {
      LDBG() << "  no launch value bounds it from below";
      return {};
    }
    bounds.conditions.push_back(atMost(low, least));
  }
  if (!atMost(term, high)->isTrue()) {
    Term most = bounds.upper(term);
    if (!most) {
      LDBG() << "  no launch value bounds it from above";
      return {};
    }
    bounds.conditions.push_back(atMost(most, high));
  }
  Term condition = term->builder->all(bounds.conditions);
  LDBG() << "  it holds if " << condition;
  // The launcher computes in 128 bits.
  TermSet parts;
  collectParts(condition, parts);
  Interval widest = Interval::ofSigned(128);
  bool fits = llvm::all_of(
      parts, [&](Term part) { return widest.contains(part->range); });
  return fits && condition->isLaunchValue && !condition->isFalse() ? condition
                                                                   : Term();
}

Term mlir::kernel::getNoWrapCondition(Term wrapped, Term facts) {
  auto bits = unsigned(int64_t(wrapped->constant));
  Interval type = Interval::ofSigned(bits);
  TermBuilder &terms = *wrapped->builder;
  return getLaunchCondition(wrapped->operands[0], terms.constant(type.low),
                            terms.constant(type.high), facts,
                            powerOfTwo(bits / 2));
}

/// Whether a wrap looks like that of an offset, and not of a hash.
static bool isOffset(Term wrapped, const TermSet &variables) {
  constexpr int64_t largestPitch = 1 << 26;
  Term exact = wrapped->operands[0];
  return llvm::all_of(Polynomial(exact).monomials,
                      [](const Monomial &x) {
                        return abs(x.coefficient) <= largestPitch;
                      }) &&
         llvm::all_of(getVariables(exact), [&](Term variable) {
           return variable->isLaunchValue || variables.contains(variable);
         });
}

/// Whether `choice` is how a division, or reading a number as unsigned, deals
/// with a negative operand.
static bool correctsSign(Term choice) {
  if (!choice->is(Kind::Choose) || !choice->operands[0]->is(Kind::NotNegative))
    return false;
  Term usual = choice->operands[1], other = choice->operands[2];
  Term gap = other - usual;
  if (other == -usual ||
      (gap->isConstant() &&
       (gap->constant == powerOfTwo(32) || gap->constant == powerOfTwo(64))))
    return true;
  return llvm::any_of(Polynomial(other).monomials, [](const Monomial &x) {
    return x.factor->is(Kind::Quotient) || x.factor->is(Kind::Remainder) ||
           correctsSign(x.factor);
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

namespace {
/// Without its wraps and its corrections for signs, an index is a polynomial
/// that masks can be matched to.
class PlainArithmetic {
public:
  explicit PlainArithmetic(Term index) : terms(*index->builder) {
    variables.insert_range(getVariables(index));
  }

  /// What `term` equals if the launch meets the conditions that this adds.
  Term simplify(Term term, SmallVector<Term> &conditions);
  /// Null if no likely launch keeps `term` from being negative.
  Term getSignCondition(Term term);

private:
  TermBuilder &terms;
  TermSet variables;
  DenseMap<Term, Term> signConditions;
};
} // namespace

Term PlainArithmetic::getSignCondition(Term term) {
  if (signConditions.contains(term) ||
      !budgets::signConditions.allows(signConditions.size() + 1))
    return signConditions.lookup(term);
  signConditions[term] = Term();
  SmallVector<Term> conditions;
  Term plain = simplify(term, conditions);
  Term sign = getLaunchCondition(plain, terms.constant(0), plain,
                                 terms.truth(true), Int(256));
  if (sign && holdsInPlainLaunch(sign & terms.all(conditions)))
    signConditions[term] = sign & terms.all(conditions);
  return signConditions[term];
}

Term PlainArithmetic::simplify(Term term, SmallVector<Term> &conditions) {
  // The outermost first, since the arm that it drops has tests of its own.
  for (bool changed = true; std::exchange(changed, false);) {
    TermSet parts;
    collectParts(term, parts);
    for (Term choice : llvm::reverse(parts)) {
      Term test = correctsSign(choice) ? choice->operands[0] : Term();
      Term holds = test ? getSignCondition(test->operands[0]) : Term();
      if (!holds)
        continue;
      conditions.push_back(holds);
      Term settled = rewrite(term, [&](Term part) {
        return part == test ? terms.truth(true) : part;
      });
      changed = std::exchange(term, settled) != settled;
      break;
    }
  }
  return rewrite(term, [&](Term part) {
    Term fits = part->is(Kind::Wrap) && isOffset(part, variables)
                    ? getNoWrapCondition(part, terms.truth(true))
                    : Term();
    if (!fits)
      return part;
    conditions.push_back(fits);
    return part->operands[0];
  });
}

Term mlir::kernel::getNotNegativeCondition(Term term) {
  return PlainArithmetic(term).getSignCondition(term);
}

Term mlir::kernel::getInBoundsCondition(Term index, Term extent, Term facts) {
  if (!extent->isLaunchValue)
    return {};
  TermBuilder &terms = *index->builder;
  SmallVector<Term> conditions;
  PlainArithmetic plain(index);
  index = plain.simplify(index, conditions);
  facts = plain.simplify(facts, conditions);
  // A table indexed by a byte is usually whole; one indexed by more seldom is.
  Term inside =
      getLaunchCondition(index, terms.constant(0), extent - 1, facts, Int(256));
  return inside ? inside & terms.all(conditions) : Term();
}
