//===- Agreement.cpp - What two runs that touch one place have in common --===//
//
// Take two blocks that store to one element, each from a tile in grouped order:
//
//   group = div(pid, 8 * across)      height = min(down - 8 * group, 8)
//   place = mod(pid, 8 * across)
//   row   = 64 * (8 * group + mod(place, height)) + i
//   col   = 64 * div(place, height) + j
//
// The mixed-radix rule splits the address into row and col, and those into
// group, mod(place, height), div(place, height), i and j. The blocks agree on
// each. So they agree on height, which is made from group. A quotient and a
// remainder by one divisor give back their dividend: first place, and then pid.
//
//===----------------------------------------------------------------------===//

#include "Agreement.h"

#include "kernel/Analysis/TermParts.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

bool Agreement::isAgreed(Term term) {
  if (term->isLaunchValue || agreed.contains(term))
    return true;
  if (auto found = answers.find(term); found != answers.end())
    return found->second;
  auto recurse = [&](Term part) { return isAgreed(part); };
  bool answer = false;
  if (!term->is(Kind::Variable))
    answer = llvm::all_of(term->operands, recurse);
  else if (std::optional<SmallVector<Term>> inputs = getInputs(term))
    answer = llvm::all_of(*inputs, recurse);
  return answers[term] = answer;
}

/// Drops what is known to be the same on both sides, and a common divisor.
Equation Agreement::cancel(Equation equation) {
  Polynomial left(equation[0]), right(equation[1]), common;
  if (left.constant == right.constant)
    common.constant = right.constant;
  for (const Monomial &y : right.monomials)
    for (const Monomial &x : left.monomials)
      if (x.factor == y.factor && x.coefficient == y.coefficient &&
          isAgreed(y.factor))
        common.monomials.push_back(y);
  Term shared = terms.sum(std::move(common));
  Term a = equation[0] - shared, b = equation[1] - shared;
  Int content = gcd(getContent(Polynomial(a)), getContent(Polynomial(b)));
  Int gap = left.constant - right.constant;
  isContradictory |=
      (content == 0 ? gap : gap % content) != 0 || !a->range.overlaps(b->range);
  if (isContradictory || content == 0)
    return {a, b};
  if (!b->isConstant() && Polynomial(b).monomials[0].coefficient < 0)
    std::tie(a, b) = std::pair(-a, -b);
  return {divideThrough(a, content), divideThrough(b, content)};
}

/// `sum`, with each remainder among its monomials written by its quotient.
static Term expandRemainders(Term sum) {
  for (const auto &[factor, coefficient] : Polynomial(sum).monomials) {
    if (!factor->is(Kind::Remainder))
      continue;
    Term x = factor->operands[0], n = factor->operands[1];
    sum = sum + (x - n * quotient(x, n) - factor) * coefficient;
  }
  return sum;
}

/// A number is fixed by its quotient and by its remainder, or by that of a
/// number at a fixed distance from it.
bool Agreement::rebuildDividends() {
  size_t before = open.size();
  for (Term rest : agreed) {
    if (!rest->is(Kind::Remainder) || rebuilt.contains(rest))
      continue;
    Term x = rest->operands[0], n = rest->operands[1];
    auto isNear = [&](Term whole) {
      return whole->is(Kind::Quotient) && whole->operands[1] == n &&
             isAgreed(expandRemainders(whole->operands[0] - x));
    };
    if (!isAgreed(n) ||
        (!isAgreed(quotient(x, n)) && llvm::none_of(agreed, isNear)))
      continue;
    rebuilt.insert(rest);
    open.push_back({{x, x}});
  }
  for (const Open &each : llvm::drop_begin(open, before))
    agreed.insert(each.equation[0]);
  answers.clear();
  return open.size() > before;
}

/// Draws the conclusions that need no launch condition.
void Agreement::settle() {
  for (bool changed = true; changed && !isContradictory;) {
    changed = false;
    for (Open &each : open) {
      Equation equation = cancel(each.equation);
      if (equation != each.equation)
        each = {equation};
      if (equation[0] == equation[1] && !isAgreed(equation[0])) {
        agreed.insert(equation[0]);
        answers.clear();
        changed = true;
      }
    }
    changed |= rebuildDividends();
  }
}

void Agreement::add(Equation equation, Term proviso) {
  condition = condition & proviso;
  open.push_back({equation});
  settle();
}

/// Two stretches of one buffer, at a distance that the launch decides.
void Agreement::compareRanges(Equation equation) {
  if (Term gap = equation[0] - equation[1]; gap == dropLaunchPart(gap))
    return;
  for (unsigned side : {0, 1}) {
    Term most = runs[side]->upper(equation[side]);
    Term least = most ? runs[!side]->lower(equation[!side]) : Term();
    Term relied = runs[0]->takeConditions() & runs[1]->takeConditions();
    if (Term below =
            least ? keepIfCheckable(relied & less(most, least)) : least)
      apart = apart | (condition & below);
  }
}

/// A clamp to a launch value hides nothing, in a launch where it never acts.
std::optional<DigitEquations> Agreement::removeClamp(Equation equation) {
  Term clamp = equation[0];
  if (clamp != equation[1] || (!clamp->is(Kind::Min) && !clamp->is(Kind::Max)))
    return std::nullopt;
  Term x = clamp->operands[0], limit = clamp->operands[1];
  if (x->isLaunchValue)
    std::swap(x, limit);
  if (!limit->isLaunchValue)
    return std::nullopt;
  Term isIdle = terms.truth(true);
  for (UpperBounds *run : runs) {
    Term inside =
        keepIfCheckable(clamp->is(Kind::Min) ? run->ensureAtMost(x, limit)
                                             : run->ensureAtMost(limit, x));
    if (!inside)
      return std::nullopt;
    isIdle = isIdle & inside;
  }
  return DigitEquations{{{x, x}}, isIdle};
}

/// An op in place is given each stride twice. Where one digit has a stride of
/// its own on each side, the launcher checks that the two are equal.
static std::optional<DigitEquations> matchStrides(Equation equation) {
  std::array<llvm::MapVector<Term, Term>, 2> digits;
  for (unsigned side : {0, 1}) {
    for (const auto &[factor, coefficient] :
         Polynomial(equation[side]).monomials) {
      if (factor->isLaunchValue)
        continue;
      auto [stride, digit] = splitFactors(factor);
      Term &sum = digits[side][stride];
      sum = sum ? sum + digit * coefficient : digit * coefficient;
    }
  }
  for (auto [ours, digit] : digits[0])
    for (auto [theirs, other] : digits[1])
      if (!digits[1].contains(ours) && !digits[0].contains(theirs) &&
          !ours->isConstant() && !theirs->isConstant() && digit == other)
        return DigitEquations{
            {Equation{equation[0], equation[1] + (ours - theirs) * digit}},
            equal(ours, theirs)};
  return std::nullopt;
}

bool Agreement::advance(function_ref<bool(Term)> isWanted) {
  auto take = [&](const DigitEquations &split) {
    condition = condition & split.condition;
    for (Equation digit : split.digits)
      open.push_back({digit});
    settle();
    return true;
  };
  if (isContradictory)
    return false;
  for (Open &each : open) {
    if (each.isStuck || llvm::none_of(each.equation, isWanted))
      continue;
    each.isStuck = true;
    compareRanges(each.equation);
    std::optional<DigitEquations> split = matchStrides(each.equation);
    if (!split)
      split = splitDigits(each.equation, runs);
    if (split) {
      open.erase(&each);
      return take(*split);
    }
  }
  // What is agreed on has cancelled, but a product or a clamp still has parts.
  for (Term whole : agreed) {
    if (whole->is(Kind::Sum) || whole->is(Kind::Remainder) ||
        !isWanted(whole) || !rebuilt.insert(whole).second)
      continue;
    std::optional<DigitEquations> split =
        whole->is(Kind::Product) ? splitDigits({whole, whole}, runs)
                                 : removeClamp({whole, whole});
    if (split)
      return take(*split);
  }
  return false;
}

SmallVector<Equation> Agreement::getEquations() const {
  SmallVector<Equation> all;
  for (Term term : agreed)
    all.push_back({term, term});
  for (const Open &each : open)
    all.push_back(each.equation);
  return all;
}
