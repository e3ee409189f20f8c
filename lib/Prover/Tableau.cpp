//===- Tableau.cpp - Bounds on linear forms, over the rationals -----------===//

#include "Tableau.h"

#include "kernel/Analysis/Budgets.h"

#include <numeric>

using namespace mlir;
using namespace mlir::kernel;
using Wide = __int128;

/// Its negation fits too.
static bool fitsInWord(Wide x) { return x >= -INT64_MAX && x <= INT64_MAX; }

/// Nothing for a number beyond 65 bits, which no index needs as a bound.
static std::optional<Wide> toWide(const Int &x) {
  if (x >= INT64_MIN && x <= INT64_MAX)
    return Wide(int64_t(x));
  static const Int most = powerOfTwo(65), base = powerOfTwo(32);
  if (abs(x) > most)
    return std::nullopt;
  return Wide(int64_t(floorDiv(x, base))) * int64_t(base) +
         int64_t(mod(x, base));
}

/// Adds `a` times `b` to `total`; false if that overflows.
static bool accumulate(Wide &total, Wide a, Wide b) {
  Wide product = 0;
  if (fitsInWord(a) && fitsInWord(b))
    return !__builtin_add_overflow(total, Wide(int64_t(a)) * int64_t(b),
                                   &total);
  return !__builtin_mul_overflow(a, b, &product) &&
         !__builtin_add_overflow(total, product, &total);
}

static Wide getCommonDivisor(Wide a, Wide b) {
  b = b < 0 ? -b : b;
  while (b != 0 && !(fitsInWord(a) && fitsInWord(b)))
    a = std::exchange(b, a % b);
  if (b == 0)
    return a;
  // Most often `a` divides `b` already.
  int64_t rest = int64_t(b) % int64_t(a);
  return rest == 0 ? a : std::gcd(int64_t(a), rest);
}

Tableau::Tableau(const TermSet &atoms) {
  for (Term atom : atoms) {
    Unknown unknown = {toWide(atom->range.low), toWide(atom->range.high),
                       int(columns.size())};
    Wide value = std::min(std::max(unknown.low.value_or(0), Wide(0)),
                          unknown.high.value_or(Wide(1) << 66));
    numbers[atom] = unknowns.size();
    columns.push_back({unsigned(unknowns.size()), value});
    unknowns.push_back(unknown);
  }
}

/// Gives `row` these entries, in lowest terms; false if they do not fit.
bool Tableau::assign(Row &row, Wide denominator, ArrayRef<Wide> entries) {
  Wide common = denominator;
  for (size_t i = 0; i < entries.size() && common != 1; ++i)
    if (entries[i] != 0)
      common = getCommonDivisor(common, entries[i]);
  if (!fitsInWord(denominator /= common))
    return false;
  row.denominator = int64_t(denominator);
  row.total = 0;
  row.entries.assign(entries.size(), 0);
  for (auto [i, entry] : llvm::enumerate(entries)) {
    if (entry == 0)
      continue;
    Wide reduced = common == 1 ? entry
                   : fitsInWord(entry) && fitsInWord(common)
                       ? Wide(int64_t(entry) / int64_t(common))
                       : entry / common;
    if (!fitsInWord(reduced) ||
        !accumulate(row.total, reduced, columns[i].value))
      return false;
    row.entries[i] = int64_t(reduced);
  }
  return true;
}

/// The last row takes its place.
void Tableau::forget(size_t row) {
  unsigned lost = rows[row].unknown;
  unknowns[rows.back().unknown].place = int(row);
  std::swap(rows[row], rows.back());
  rows.pop_back();
  unknowns[lost].place = forgotten;
}

/// `form` has no constant. Nothing if it cannot be expressed.
std::optional<unsigned> Tableau::getUnknown(Term form) {
  if (auto found = numbers.find(form);
      found != numbers.end() && unknowns[found->second].place != forgotten)
    return found->second;
  SmallVector<Wide, 64> entries(columns.size(), 0);
  Wide denominator = 1;
  for (const auto &[atom, number] : Polynomial(form).monomials) {
    const Unknown &unknown = unknowns[numbers.at(atom)];
    Wide scale = 0;
    if (unknown.place == forgotten || abs(number) > INT64_MAX ||
        !accumulate(scale, int64_t(number), denominator))
      return std::nullopt;
    if (!unknown.isBasic) {
      if (!accumulate(entries[unknown.place], scale, 1))
        return std::nullopt;
      continue;
    }
    const Row &row = rows[unknown.place];
    for (auto [entry, own] : llvm::zip(entries, row.entries)) {
      Wide old = std::exchange(entry, 0);
      if ((old != 0 && !accumulate(entry, old, row.denominator)) ||
          (own != 0 && !accumulate(entry, scale, own)))
        return std::nullopt;
    }
    if (!fitsInWord(denominator *= row.denominator))
      return std::nullopt;
  }
  Row row = {unsigned(unknowns.size()), 1, 0, {}};
  if (!assign(row, denominator, entries))
    return std::nullopt;
  unknowns.push_back({std::nullopt, std::nullopt, int(rows.size()), true});
  rows.push_back(std::move(row));
  return numbers[form] = rows.back().unknown;
}

void Tableau::move(unsigned column, Wide value) {
  Wide step = value - std::exchange(columns[column].value, value);
  for (size_t i = rows.size(); i-- > 0;)
    if (int64_t entry = rows[i].entries[column];
        entry != 0 && !accumulate(rows[i].total, entry, step))
      forget(i);
}

/// Swaps the unknowns of `row` and `column`. That of the row gets `value`.
void Tableau::pivot(size_t row, unsigned column, Wide value) {
  // From d * x = p * y + rest comes |p| * y = sign * (d * x - rest).
  Row solved = rows[row];
  int64_t p = solved.entries[column], sign = p < 0 ? -1 : 1;
  for (int64_t &entry : solved.entries)
    entry *= -sign;
  solved.entries[column] = sign * solved.denominator;
  solved.denominator = sign * p;
  std::swap(solved.unknown, columns[column].unknown);
  columns[column].value = value;
  unknowns[columns[column].unknown].isBasic = false;
  unknowns[columns[column].unknown].place = int(column);
  unknowns[solved.unknown].isBasic = true;
  unknowns[solved.unknown].place = int(row);
  rows[row].unknown = solved.unknown;

  SmallVector<Wide, 64> entries(columns.size());
  for (size_t i = rows.size(); i-- > 0;) {
    Row &other = rows[i];
    // The solved row is itself y = 1 * y, with y replaced.
    bool isSolved = other.unknown == solved.unknown;
    int64_t scale = isSolved ? 1 : other.entries[column];
    if (scale == 0)
      continue;
    work += entries.size();
    for (size_t j = 0; j < entries.size(); ++j)
      entries[j] = Wide(scale) * solved.entries[j] +
                   (isSolved || j == column
                        ? 0
                        : Wide(other.entries[j]) * solved.denominator);
    if (!assign(other,
                Wide(isSolved ? 1 : other.denominator) * solved.denominator,
                entries))
      forget(i);
  }
}

/// The first pivots take the column that fewest rows use, which keeps the
/// matrix sparse. Then Bland's rule, always the unknown of least number, ends
/// any cycle.
bool Tableau::isFeasible() {
  constexpr unsigned greedyPivots = 50;
  for (unsigned pivots = 0;; ++pivots) {
    std::optional<size_t> chosen;
    bool mustRise = false;
    for (auto [i, row] : llvm::enumerate(rows)) {
      if (chosen && rows[*chosen].unknown < row.unknown)
        continue;
      auto compare = [&](std::optional<Wide> bound) {
        Wide scaled = 0;
        return bound && accumulate(scaled, *bound, row.denominator)
                   ? (row.total > scaled) - (row.total < scaled)
                   : 0;
      };
      bool isLow = compare(unknowns[row.unknown].low) < 0;
      if (isLow || compare(unknowns[row.unknown].high) > 0)
        std::tie(chosen, mustRise) = std::pair(i, isLow);
    }
    if (!chosen)
      return true;

    const Row &row = rows[*chosen];
    std::optional<unsigned> entering;
    std::pair<size_t, unsigned> best;
    for (unsigned j = 0; j < columns.size(); ++j) {
      if (row.entries[j] == 0)
        continue;
      const Column &column = columns[j];
      const Unknown &unknown = unknowns[column.unknown];
      if (((row.entries[j] > 0) == mustRise ? unknown.high : unknown.low) ==
          column.value)
        continue;
      std::pair<size_t, unsigned> cost = {0, column.unknown};
      if (pivots < greedyPivots)
        for (const Row &user : rows)
          cost.first += user.entries[j] != 0;
      if (!entering || cost < best)
        std::tie(entering, best) = std::pair(j, cost);
    }
    if (!entering)
      return false;
    if (!budgets::simplexWork.allows(work))
      return true;
    const Unknown &leaving = unknowns[row.unknown];
    pivot(*chosen, *entering, *(mustRise ? leaving.low : leaving.high));
  }
}

/// False if no value is left.
bool Tableau::restrict(unsigned number, std::optional<Wide> low,
                       std::optional<Wide> high) {
  Unknown &unknown = unknowns[number];
  if (low && (!unknown.low || *low > *unknown.low))
    unknown.low = low;
  if (high && (!unknown.high || *high < *unknown.high))
    unknown.high = high;
  if (unknown.low && unknown.high && *unknown.low > *unknown.high)
    return false;
  if (unknown.isBasic)
    return true;
  Wide value = columns[unknown.place].value;
  if (unknown.low && value < *unknown.low)
    move(unknown.place, *unknown.low);
  else if (unknown.high && value > *unknown.high)
    move(unknown.place, *unknown.high);
  return true;
}

/// Whether the test can hold with the others.
bool Tableau::tryTest(Term sum, bool isEquation, bool keeps) {
  // A test and its opposite share a form, whose first coefficient is positive.
  Polynomial form(sum);
  bool rises = form.monomials[0].coefficient > 0;
  std::optional<Wide> bound = toWide(rises ? -form.constant : form.constant);
  form.constant = 0;
  for (Monomial &monomial : form.monomials)
    monomial.coefficient *= rises ? 1 : -1;
  size_t known = unknowns.size();
  std::optional<unsigned> number =
      bound ? getUnknown(sum->builder->sum(std::move(form))) : std::nullopt;
  if (!number)
    return true;
  Unknown before = unknowns[*number];
  bool canHold = restrict(*number, rises || isEquation ? bound : std::nullopt,
                          !rises || isEquation ? bound : std::nullopt) &&
                 isFeasible();
  if (keeps)
    return canHold;
  Unknown &after = unknowns[*number];
  after.low = before.low;
  after.high = before.high;
  if (*number >= known && after.isBasic && after.place != forgotten)
    forget(after.place);
  return canHold;
}

void Tableau::add(Term sum, bool isEquation) {
  empty = empty || !tryTest(sum, isEquation, /*keeps=*/true);
}

bool Tableau::contradicts(Term sum, bool isEquation) {
  return empty || !tryTest(sum, isEquation, /*keeps=*/false);
}
