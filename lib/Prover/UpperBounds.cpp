//===- UpperBounds.cpp - The most that a term can be, in launch values ----===//
//
// Take program_id.x * pitch + column, where column is an element of a tile of
// 128 under the mask column < n. The sum is gathered by its launch factors, and
// what each of them multiplies is bounded:
//
//   pitch * (program_id.x)   The variable's limit is num_programs.x - 1. As
//                            pitch may be negative, both ends are tried.
//   1 * (column)             Adding the fact n - 1 - column >= 0 cancels column
//                            and leaves n - 1. Its own range gives 127.
//
// So the sum is at most max(0, pitch * (num_programs.x - 1)) + min(127, n - 1).
// A lower bound is the negated upper bound of the negated term.
//
//===----------------------------------------------------------------------===//

#include "UpperBounds.h"

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/TermParts.h"
#include "kernel/Analysis/TermWalks.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

static Term getLooser(Term a, Term b, bool above) {
  return !a || !b ? Term() : above ? maximum(a, b) : minimum(a, b);
}

static Term getTighter(Term a, Term b, bool above) {
  return a && b ? getLooser(a, b, !above) : a ? a : b;
}

/// What is at most a minimum is at most each of its operands.
void UpperBounds::addFact(Term fact, Term proviso, unsigned splits) {
  if (fact->isLaunchValue || llvm::any_of(facts, [&](const Provisional &old) {
        return old.term == fact;
      }))
    return;
  facts.push_back({fact, proviso});
  for (const auto &[factor, coefficient] : Polynomial(fact).monomials) {
    if (splits == 0 || factor->isLaunchValue ||
        !factor->is(coefficient > 0 ? Kind::Min : Kind::Max))
      continue;
    for (Term operand : factor->operands)
      addFact(fact + (operand - factor) * coefficient, proviso, splits - 1);
    return;
  }
}

void UpperBounds::assume(Term fact, Term proviso) {
  constexpr unsigned splits = 2;
  for (Term test : getConjuncts(fact)) {
    if (test->is(Kind::NotNegative) || test->is(Kind::Zero))
      addFact(test->operands[0], proviso, test->is(Kind::Zero) ? 0 : splits);
    if (test->is(Kind::Zero))
      addFact(-test->operands[0], proviso, 0);
  }
  if (!armsEntered)
    known.clear();
}

/// A quotient on which some divisor in `term` depends, as the height of a group
/// of tiles does on the group's number.
static Term findGroup(Term term) {
  TermSet parts, inDivisors;
  collectParts(term, parts);
  for (Term part : parts)
    if ((part->is(Kind::Quotient) || part->is(Kind::Remainder)) &&
        !part->operands[1]->isLaunchValue)
      collectParts(part->operands[1], inDivisors);
  for (Term part : llvm::reverse(inDivisors))
    if (part->is(Kind::Quotient) && !part->isLaunchValue &&
        part->operands[1]->isLaunchValue)
      return part;
  return {};
}

Term UpperBounds::upper(Term term) {
  steps = 0;
  if (Term group = term->isLaunchValue ? Term() : findGroup(term))
    if (Term limit = boundByGroups(term, group))
      return limit;
  return boundAbove(term);
}

Term UpperBounds::ensureAtMost(Term a, Term b) {
  if (atMost(a, b)->isTrue())
    return terms.truth(true);
  Term most = upper(a), least = most ? lower(b) : Term();
  Term relied = takeConditions();
  return least ? relied & atMost(most, least) : Term();
}

/// Only the last group can be short. It is bounded apart from the others: its
/// number is a launch value, and so then is its height.
Term UpperBounds::boundByGroups(Term term, Term group) {
  Term number = group->operands[0], size = group->operands[1];
  UpperBounds earlier(terms, modest), inLast(terms, modest);
  earlier.isCase = inLast.isCase = true;
  earlier.facts = facts;
  Term most = earlier.boundAbove(number);
  if (!most)
    return {};
  Term relied = earlier.takeConditions() & notNegative(size - 1);
  Term last = quotient(most, size);
  auto pin = [&](Term x) {
    return rewrite(x, [&](Term part) { return part == group ? last : part; });
  };
  for (const auto &[fact, proviso] : facts)
    inLast.addFact(pin(fact), proviso, 0);
  inLast.assume(atMost(remainder(number, size), most - size * last));
  earlier.assume(less(group, last));
  Term first = earlier.boundAbove(term), second = inLast.boundAbove(pin(term));
  if (!first || !second)
    return {};
  Term hasEarlier = notNegative(last + -(group->range.low + 1));
  conditions.append({relied, inLast.takeConditions(),
                     implies(hasEarlier, earlier.takeConditions())});
  return choose(hasEarlier, maximum(first, second), second);
}

Term UpperBounds::bound(Term term, bool above) {
  Term limit = boundAbove(above ? term : -term);
  return limit && !above ? -limit : limit;
}

Term UpperBounds::boundAbove(Term term) {
  if (term->isLaunchValue)
    return term;
  if (auto found = known.find(term); found != known.end()) {
    conditions.push_back(found->second.proviso);
    return found->second.term;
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

/// For a term to which that fact has been added, and must not be again.
Term UpperBounds::boundWithout(size_t fact, Term term) {
  Term used = std::exchange(facts[fact].term, Term());
  ++factsInUse;
  Term limit = boundAbove(term);
  --factsInUse;
  facts[fact].term = used;
  if (limit)
    conditions.push_back(facts[fact].proviso);
  return limit;
}

/// A minimum or a maximum of which an operand cancels against the rest of the
/// sum, as in min(first + share, rows) - first, is bounded arm by arm.
Term UpperBounds::boundByArms(Term term) {
  Polynomial all(term);
  for (const auto &[factor, coefficient] : all.monomials) {
    if (factor->isLaunchValue ||
        (!factor->is(Kind::Min) && !factor->is(Kind::Max)))
      continue;
    Term rest = term - factor * coefficient;
    Term a = rest + factor->operands[0] * coefficient;
    Term b = rest + factor->operands[1] * coefficient;
    auto count = [](Term x) {
      return Polynomial(dropLaunchPart(x)).monomials.size();
    };
    if (std::min(count(a), count(b)) >= count(rest))
      continue;
    a = boundAbove(a);
    b = boundAbove(b);
    return factor->is(Kind::Min) == (coefficient > 0) ? getTighter(a, b, true)
                                                      : getLooser(a, b, true);
  }
  return {};
}

/// A fact with a product, such as first * share + i < rows, would be torn apart
/// by gathering. This bounds a multiple of one, and takes it out of `sum`.
Term UpperBounds::boundMultiple(Term &sum) {
  for (size_t i = 0; i < facts.size(); ++i) {
    Term fact = facts[i].term;
    if (!fact || !fact->is(Kind::Sum) || fact->degree < 2)
      continue;
    Term varying = dropLaunchPart(fact);
    if (!varying->is(Kind::Sum) || varying->degree < 2)
      continue;
    Int content = getContent(Polynomial(varying));
    Term digit = divideThrough(varying, content);
    Term scale = findMultiple(sum, digit), limit;
    if (!scale || (scale->isConstant() && scale->constant > 0))
      continue;
    if (scale->isConstant()) {
      Term byFact = quotient(fact - varying, content);
      limit =
          getTighter(byFact, boundWithout(i, -digit), true) * -scale->constant;
      conditions.push_back(facts[i].proviso);
    } else {
      limit = boundProduct(scale, digit, true);
    }
    if (limit) {
      sum = sum - scale * digit;
      return limit;
    }
  }
  return {};
}

Term UpperBounds::boundByParts(Term term) {
  Term byArms = boundByArms(term);
  if (!byArms)
    return boundByGathering(term);
  // A fact may speak of the minimum as a whole, as a loop's bound does.
  bool isInFact = llvm::any_of(facts, [&](const Provisional &fact) {
    return fact.term && llvm::any_of(fact.term->operands, [&](Term atom) {
             return (atom->is(Kind::Min) || atom->is(Kind::Max)) &&
                    llvm::is_contained(term->operands, atom);
           });
  });
  return isInFact ? getTighter(byArms, boundByGathering(term), true) : byArms;
}

Term UpperBounds::boundByGathering(Term term) {
  Term total = terms.constant(0);
  while (Term part = boundMultiple(term))
    total = total + part;

  // Gather the sum as launch values times sums of the other terms.
  Polynomial all(term);
  llvm::MapVector<Term, Polynomial> groups;
  total = total + all.constant;
  for (const auto &[factor, coefficient] : all.monomials) {
    if (factor->isLaunchValue) {
      total = total + factor * coefficient;
      continue;
    }
    // A factor of a product that was too large to multiply out is a sum.
    auto [scale, varying] = splitFactors(factor);
    Polynomial part(varying * coefficient);
    if (part.constant != 0)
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

Term UpperBounds::boundLinear(Polynomial sum) {
  Term total = terms.constant(0);
  while (Term part = boundByFacts(sum))
    total = total + part;
  Term rest = boundPlainly(sum);
  return rest ? total + rest : Term();
}

/// Bounds some of the monomials of `sum` together, and takes them out of it.
Term UpperBounds::boundByFacts(Polynomial &sum) {
  Term best, covered;
  for (size_t i = 0; i < facts.size() && !sum.monomials.empty(); ++i) {
    Term fact = facts[i].term;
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
    Term limit = boundWithout(i, quotient(part * theirs, ours) + fact);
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

Term UpperBounds::boundPlainly(const Polynomial &sum) {
  Term total = terms.constant(0);
  for (const auto &[factor, coefficient] : sum.monomials) {
    Term limit = boundAtom(factor, coefficient > 0);
    if (!limit)
      return {};
    total = total + limit * coefficient;
  }
  return total;
}

Term UpperBounds::boundProduct(Term a, Term b, bool above) {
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
      if (Term end = x * y; !llvm::is_contained(ends, end))
        ends.push_back(end);
    }
  }
  Term result = ends[0];
  for (Term end : ends)
    result = getLooser(result, end, above);
  return result;
}

Term UpperBounds::boundAtom(Term atom, bool above) {
  if (atom->isLaunchValue)
    return atom;
  const Int &end = above ? atom->range.high : atom->range.low;
  bool isModest = abs(end) <= modest || (!atom->hasData && atom->elementBits &&
                                         atom->is(Kind::Variable));
  Term own = isModest ? terms.constant(end) : Term();
  // Looking inside would only add conditions on arithmetic that may well wrap.
  bool mayRise = atom->is(Kind::Choose)
                     ? isCase
                     : atom->is(Kind::Quotient) && !facts.empty() &&
                           atom->operands[0]->is(Kind::Variable);
  bool isTight = atom->is(Kind::Wrap) || (!above && end == 0 && !mayRise) ||
                 (atom->is(Kind::Remainder) && atom->operands[1]->isConstant());
  if (own && isTight)
    return own;
  size_t before = conditions.size();
  Term limit = boundByMeaning(atom, above);
  if (!limit)
    conditions.truncate(before);
  return getTighter(own, limit, above);
}

Term UpperBounds::boundChoice(Term choice, bool above) {
  auto boundArm = [&](Term condition, Term arm) {
    size_t before = facts.size();
    ++armsEntered;
    assume(condition);
    Term limit = bound(arm, above);
    --armsEntered;
    facts.truncate(before);
    return limit;
  };
  Term test = choice->operands[0];
  Term first = boundArm(test, choice->operands[1]);
  Term second = first ? boundArm(~test, choice->operands[2]) : Term();
  if (!second)
    return {};
  if (test->isLaunchValue)
    return choose(test, first, second);
  Term either = getLooser(first, second, above);
  if (!isCase || !test->is(Kind::NotNegative))
    return either;
  // The groups before the last all take one arm.
  if (Term most = bound(test->operands[0], true))
    either = choose(notNegative(most), either, second);
  if (Term least = bound(test->operands[0], false))
    either = choose(notNegative(least), first, either);
  return either;
}

Term UpperBounds::boundByMeaning(Term atom, bool above) {
  Term zero = terms.constant(0);
  if (atom->is(Kind::Variable))
    return above && atom->limit ? getLooser(boundAbove(atom->limit), zero, true)
                                : Term();
  Term a = atom->operands.front(), b = atom->operands.back();
  switch (atom->kind) {
  case Kind::Product:
    return boundProduct(a, terms.product(ArrayRef(atom->operands).drop_front()),
                        above);
  case Kind::Wrap: {
    Term low = bound(a, false), high = low ? bound(a, true) : Term();
    if (!high)
      return {};
    Interval type = Interval::ofSigned(int64_t(atom->constant));
    conditions.push_back(notNegative(low + -type.low) &
                         notNegative(-high + type.high));
    return above ? high : low;
  }
  case Kind::Quotient: {
    Term limit = bound(a, above);
    if (limit && b->isLaunchValue)
      return quotient(limit, b);
    limit = getLooser(limit, zero, above);
    Term least = limit && above ? bound(b, false) : Term();
    return least ? quotient(limit, maximum(least, zero + 1)) : limit;
  }
  case Kind::Remainder: {
    Term divisor = bound(b, true);
    Term least = b->range.low > 0 ? divisor : bound(b, false);
    if (!divisor || !least)
      return {};
    return choose(notNegative(least - 1), above ? divisor - 1 : zero,
                  terms.constant(above ? atom->range.high : atom->range.low));
  }
  case Kind::Min:
  case Kind::Max: {
    Term first = bound(a, above), second = bound(b, above);
    return atom->is(Kind::Min) == above ? getTighter(first, second, above)
                                        : getLooser(first, second, above);
  }
  case Kind::Choose:
    return boundChoice(atom, above);
  case Kind::BitAnd:
  case Kind::BitOr:
  case Kind::BitXor: {
    if (!above || a->range.low < 0 || b->range.low < 0)
      return {};
    Term x = bound(a, true), y = bound(b, true);
    if (atom->is(Kind::BitAnd))
      return getTighter(x, y, true);
    return x && y ? x + y : Term();
  }
  default:
    return {};
  }
}

Term mlir::kernel::keepIfCheckable(Term condition) {
  if (!condition || !condition->isLaunchValue || condition->isFalse())
    return {};
  // The launcher computes in 128 bits.
  Interval widest = Interval::ofSigned(128);
  return hasPart(condition,
                 [&](Term part) { return !widest.contains(part->range); })
             ? Term()
             : condition;
}
