//===- MixedRadix.cpp - Equal numbers have equal digits -------------------===//
//
// Take head * a + (64 * pid + i) * b + j, under the masks 64 * pid + i < m and
// j < n. What one mask bounds stays together, and the rest is gathered by its
// launch factors. That gives three places:
//
//   scale   digit          two runs differ by at most
//   a       head           num_programs.y - 1
//   b       64 * pid + i   m - 1
//   1       j              n - 1
//
// Of the places whose digits differ, take the one of greatest scale. The sums
// can be equal only if the places of no greater scale make up one step of it.
// So the launcher checks that each scale is more than those can reach. It need
// not be known which of `a` and `b` is the greater.
//
//===----------------------------------------------------------------------===//

#include "MixedRadix.h"

#include "kernel/Analysis/TermParts.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// Its scale is `multiple` times a unit, which is a product of launch values.
struct Place {
  Int multiple;
  Equation digit;
  /// The most by which the two sides can differ; null if that is not known.
  Term width = {};
  Term proviso = {};
};

class Numeral {
public:
  Numeral(Equation equation, std::array<UpperBounds *, 2> runs);

  std::optional<DigitEquations> split();

private:
  void add(Term unit, const Int &coefficient, unsigned side, Term digit);
  void addOffset(unsigned side, Term factor, Int coefficient);
  void measure(Place &place);
  void mergeOverlapping(SmallVector<Place> &places);

  TermBuilder &terms;
  std::array<UpperBounds *, 2> runs;
  /// By their units, and each list by rising multiples.
  llvm::MapVector<Term, SmallVector<Place>> units;
};
} // namespace

/// The sums that the facts bound, longest first.
static SmallVector<Term> getMaskedSums(std::array<UpperBounds *, 2> runs) {
  SmallVector<Term> sums;
  for (UpperBounds *run : runs)
    for (const Provisional &fact : run->getFacts())
      if (Polynomial sum(dropLaunchPart(fact.term)); sum.monomials.size() > 1)
        sums.push_back(
            divideThrough(fact.term->builder->sum(sum), getContent(sum)));
  llvm::sort(sums, [](Term a, Term b) {
    return std::pair(a->operands.size(), b->id) >
           std::pair(b->operands.size(), a->id);
  });
  return sums;
}

Numeral::Numeral(Equation equation, std::array<UpperBounds *, 2> runs)
    : terms(*equation[0]->builder), runs(runs) {
  SmallVector<Term> masked = getMaskedSums(runs);
  for (unsigned side : {0, 1}) {
    Term whole = dropLaunchPart(equation[side]), rest = whole;
    for (Term sum : masked) {
      Term scale =
          sum == whole || -sum == whole ? Term() : findMultiple(rest, sum);
      if (!scale)
        continue;
      rest = rest - scale * sum;
      if (scale->isConstant()) {
        add(terms.constant(1), scale->constant, side, sum);
      } else {
        Monomial only = Polynomial(scale).monomials[0];
        add(only.factor, only.coefficient, side, sum);
      }
    }
    for (const auto &[factor, coefficient] : Polynomial(rest).monomials) {
      auto [unit, digit] = splitFactors(factor);
      add(unit, coefficient, side, digit);
    }
  }
  for (unsigned side : {0, 1}) {
    Polynomial fixed(equation[side] - dropLaunchPart(equation[side]));
    for (const auto &[factor, coefficient] : fixed.monomials)
      addOffset(side, factor, coefficient);
    addOffset(side, terms.constant(1), fixed.constant);
  }
}

void Numeral::add(Term unit, const Int &coefficient, unsigned side,
                  Term digit) {
  SmallVector<Place> &places = units[unit];
  Int multiple = abs(coefficient);
  Place *place = llvm::find_if(
      places, [&](const Place &x) { return x.multiple >= multiple; });
  if (place == places.end() || place->multiple != multiple)
    place = places.insert(place,
                          {multiple, {terms.constant(0), terms.constant(0)}});
  place->digit[side] = place->digit[side] + (coefficient > 0 ? digit : -digit);
}

/// Puts a launch value into the greatest places that take it whole, unless it
/// is where a digit counts down from.
void Numeral::addOffset(unsigned side, Term factor, Int coefficient) {
  if (coefficient == 0)
    return;
  Term unit = terms.constant(1), rest = factor;
  for (auto &[candidate, places] : units) {
    Term cofactor = candidate->isConstant() ? factor
                    : factor->isConstant()  ? Term()
                                            : getCofactor(factor, candidate);
    if (!cofactor)
      continue;
    for (Place &place : places) {
      Term varying = dropLaunchPart(place.digit[side]);
      if (!cofactor->isConstant() && coefficient > 0 &&
          coefficient % place.multiple == 0 && varying->range.low < 0 &&
          varying->range.high <= 0) {
        place.digit[side] =
            place.digit[side] + cofactor * (coefficient / place.multiple);
        return;
      }
    }
    if (candidate->degree > unit->degree)
      std::tie(unit, rest) = std::pair(candidate, cofactor);
  }
  for (Place &place : llvm::reverse(units[unit])) {
    if (!rest->isConstant() && coefficient % place.multiple != 0)
      continue;
    Int steps = coefficient / place.multiple;
    place.digit[side] = place.digit[side] + rest * steps;
    coefficient -= steps * place.multiple;
  }
  if (coefficient != 0)
    add(unit, Int(1), side, rest * coefficient);
}

void Numeral::measure(Place &place) {
  std::array<Term, 2> excess;
  for (unsigned side : {0, 1}) {
    Term most = runs[side]->upper(place.digit[side]);
    Term least = most ? runs[!side]->lower(place.digit[!side]) : Term();
    excess[side] = least ? most - least : Term();
  }
  place.width = excess[0] && excess[1] ? maximum(excess[0], excess[1]) : Term();
  place.proviso = runs[0]->takeConditions() & runs[1]->takeConditions();
}

/// Joins the places that no launch would keep apart.
void Numeral::mergeOverlapping(SmallVector<Place> &places) {
  for (size_t i = 0; i < places.size();) {
    Place &low = places[i];
    measure(low);
    if (++i == places.size())
      break;
    Place &high = places[i];
    bool overlaps =
        !low.width || low.width->range.low * low.multiple >= high.multiple;
    for (Term side : low.digit)
      for (const auto &[factor, coefficient] : Polynomial(side).monomials)
        overlaps |= !factor->isLaunchValue &&
                    abs(coefficient) * low.multiple >= high.multiple;
    if (!overlaps)
      continue;
    Int common = gcd(low.multiple, high.multiple);
    for (unsigned side : {0, 1})
      low.digit[side] = low.digit[side] * (low.multiple / common) +
                        high.digit[side] * (high.multiple / common);
    low.multiple = common;
    places.erase(&high);
    // With a smaller multiple, it may now overlap an earlier place too.
    i = i >= 2 ? i - 2 : 0;
  }
}

std::optional<DigitEquations> Numeral::split() {
  Term zero = terms.constant(0);
  DigitEquations result;
  SmallVector<Term> scales, widths, conditions, isEmpty;
  // The launcher's 128 bits must hold a sum of products of these.
  auto limit = [&](Term x) {
    Term most = terms.constant(powerOfTwo(61));
    conditions.push_back(atMost(x, most));
    return minimum(maximum(x, zero), most);
  };
  for (auto &[unit, places] : units) {
    mergeOverlapping(places);
    Term size = limit(maximum(unit, -unit));
    for (const Place &place : places) {
      result.digits.push_back(place.digit);
      scales.push_back(limit(size * place.multiple));
      widths.push_back(place.width ? limit(place.width) : Term());
      if (place.width) {
        conditions.push_back(place.proviso);
        isEmpty.push_back(place.proviso & ~notNegative(place.width));
      }
    }
  }
  if (scales.empty() || (scales.size() == 1 && scales[0] == zero + 1) ||
      llvm::count(widths, Term()) > 1)
    return std::nullopt;

  for (auto [k, scale] : llvm::enumerate(scales)) {
    Term reach = zero, isBelowUnbounded = terms.truth(true);
    for (auto [j, other] : llvm::enumerate(scales)) {
      if (j != k && !widths[j])
        isBelowUnbounded = less(scale, other);
      else if (j != k)
        reach = reach + choose(atMost(other, scale), widths[j] * other, zero);
    }
    Term isApart = isBelowUnbounded & less(reach, scale);
    conditions.push_back(widths[k] ? isZero(widths[k]) | isApart : isApart);
  }
  // A width is negative only if one of the runs does not happen.
  Term usual = terms.all(conditions);
  if (usual->isFalse())
    return std::nullopt;
  result.condition = keepIfCheckable(usual | terms.any(isEmpty));
  return result.condition ? std::optional(result) : std::nullopt;
}

std::optional<DigitEquations>
mlir::kernel::splitDigits(Equation equation,
                          std::array<UpperBounds *, 2> runs) {
  return Numeral(equation, runs).split();
}
