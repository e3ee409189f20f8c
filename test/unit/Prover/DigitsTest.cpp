//===- DigitsTest.cpp - Reasoning about tile orders, by enumeration -------===//

#include "Agreement.h"
#include "Methods.h"
#include "PlainArithmetic.h"
#include "Tables.h"
#include "kernel/Analysis/TermParts.h"
#include "kernel/Prover/LaunchBounds.h"

using namespace mlir;
using namespace mlir::kernel;
using Role = Symbol::Role;

namespace {

/// Draws addresses as kernels form them, over three launch values, a program's
/// id and two positions. The points of one launch are consecutive.
class RandomAddresses : public Random {
public:
  static constexpr size_t runs = size_t(8) * 3 * 2,
                          launches = size_t(6) * 4 * 4;

  explicit RandomAddresses(unsigned seed) : Random(seed) {
    auto launch = [](unsigned axis) {
      return Symbol{.role = Role::GridSize, .detail = Symbol::Dimension{axis}};
    };
    a = define(launch(1), -1, 6, 1, runs);
    n = define(launch(2), 0, 4, 1, runs * 6);
    grid = define(launch(0), 2, 4, 2, runs * 24);
    id = define({.role = Role::ProgramId, .detail = Symbol::Dimension{0}}, 0, 8,
                1, 1, grid - 1);
    i = define({.role = Role::Element, .detail = Symbol::Digit{0, 2, 0}}, 0, 3,
               1, 8);
    k = define({.role = Role::IterationCount}, 0, 2, 1, 24);
  }

  Term drawDigit() {
    Term number = among({id, id, id + grid * k}), two = terms.constant(2);
    Term group = quotient(number, n * 2), place = remainder(number, n * 2);
    Term height =
        among({minimum(a - group * 2, two),
               choose(less(a, group * 2 + 2), remainder(a, two), two)});
    return among({number, number, i, i, k, quotient(number, n),
                  remainder(number, n), number - n * quotient(number, n),
                  quotient(number, two), remainder(number, two),
                  minimum(number, a), maximum(number, n), id * 3 + i,
                  id * n + k, group * 2 + remainder(place, height),
                  group * 2 + remainder(number, height),
                  quotient(place, height), minimum(id * n + n, a) - id * n});
  }

  Term drawScale() {
    return among({a, n, -a, a * n, n * 3, terms.constant(1), terms.constant(1),
                  terms.constant(3), terms.constant(-6), terms.constant(24)});
  }

  /// Also adds masks on its digits to `facts`.
  Term drawAddress(Term &facts) {
    Term address = terms.constant(0);
    for (int64_t count = between(1, 3); count > 0; --count) {
      Term digit = drawDigit();
      address = address + digit * drawScale();
      facts =
          facts & among({terms.truth(true), terms.truth(true), less(digit, n),
                         less(digit, a), less(digit, minimum(id * n + n, a))});
    }
    return address;
  }

  /// The points of a launch at which `facts` hold.
  SmallVector<size_t> getRuns(size_t launch, Term facts) {
    const Table &holds = tables.get(facts & less(id, grid));
    return llvm::filter_to_vector(llvm::seq(launch * runs, (launch + 1) * runs),
                                  [&](size_t point) { return holds[point]; });
  }
  bool meets(size_t launch, Term condition) {
    return tables.get(condition)[launch * runs];
  }

  TermBuilder terms;
  Tables tables{runs * launches};
  Term a, n, grid, id, i, k;

private:
  Term define(const Symbol &symbol, int64_t low, int64_t count, int64_t step,
              size_t pitch, Term limit = {}) {
    Term variable = terms.variable(
        symbol, Interval::of(low, low + (count - 1) * step), {.limit = limit});
    Table values;
    for (size_t point = 0; point < tables.points; ++point)
      values.push_back(low + int64_t(point / pitch) % count * step);
    tables.define(variable, values);
    return variable;
  }
};

TEST(Digits, RunsThatMeetAgreeAsIsClaimed) {
  unsigned oneBlock = 0, apart = 0;
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomAddresses random(seed);
    TermBuilder &terms = random.terms;
    Equation facts = {terms.truth(true), terms.truth(true)}, addresses;
    addresses[0] = foldRemainders(random.drawAddress(facts[0]));
    if (seed % 4 == 0) {
      addresses[1] = random.drawAddress(facts[1]);
    } else {
      facts[1] = facts[0];
      addresses[1] = addresses[0] + random.drawScale() * (seed % 4 == 1);
    }
    if (seed % 8 == 2)
      addresses[1] = rewrite(addresses[0], [&](Term part) {
        return part == random.a ? random.grid : part;
      });
    UpperBounds first(terms, Int(256)), second(terms, Int(256));
    first.assume(facts[0]);
    second.assume(facts[1]);
    auto isFree = [](Term) { return std::optional<SmallVector<Term>>(); };
    Agreement agreement(terms, {&first, &second}, isFree);
    agreement.add(addresses, terms.truth(true));
    for (unsigned steps = 0; agreement.advance([](Term) { return true; });)
      ASSERT_LT(++steps, 32U);

    SmallVector<Equation> claims = agreement.getEquations();
    if (agreement.isAgreed(random.id))
      claims.push_back({random.id, random.id});
    auto tabulate = [&](Equation x) {
      return std::pair(&random.tables.get(x[0]), &random.tables.get(x[1]));
    };
    auto [left, right] = tabulate(addresses);
    auto tables = llvm::map_to_vector(claims, tabulate);
    bool isUseful = false;
    for (size_t launch = 0; launch < RandomAddresses::launches; ++launch) {
      bool isChecked = random.meets(launch, agreement.condition);
      bool isApart = random.meets(launch, agreement.apart);
      SmallVector<size_t> others = random.getRuns(launch, facts[1]);
      isUseful |= isChecked && others.size() > 1;
      for (size_t x : random.getRuns(launch, facts[0])) {
        for (size_t y : others) {
          if ((*left)[x] != (*right)[y])
            continue;
          ASSERT_FALSE(isApart || (isChecked && agreement.isContradictory));
          for (auto [ours, theirs] : tables)
            ASSERT_TRUE(!isChecked || (*ours)[x] == (*theirs)[y])
                << spell(addresses[0]) << " and " << spell(addresses[1]);
        }
      }
    }
    oneBlock += isUseful && agreement.isAgreed(random.id);
    apart += !agreement.apart->isFalse();
  }
  EXPECT_GT(oneBlock, 40U);
  EXPECT_GT(apart, 10U);
}

TEST(Digits, ALaunchCheckKeepsAnyTileOrderInside) {
  unsigned useful = 0;
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomAddresses random(seed);
    Term facts = random.terms.truth(true);
    Term index = wrap(random.drawAddress(facts), seed % 2 ? 6 : 32);
    const Table &indices = random.tables.get(index);
    Term extent = random.terms.constant(
        indices[random.between(0, int64_t(indices.size()) - 1)]);
    Term check = getInBoundsCondition(index, extent, facts);
    for (size_t launch = 0; check && launch < RandomAddresses::launches;
         ++launch) {
      if (!random.meets(launch, check))
        continue;
      for (size_t point : random.getRuns(launch, facts)) {
        ASSERT_TRUE(indices[point] >= 0 && indices[point] < extent->constant)
            << spell(index) << " given " << spell(facts);
        ++useful;
      }
    }
  }
  EXPECT_GT(useful, 5000U);
}

TEST(Digits, FoldingRemaindersKeepsTheValue) {
  unsigned folded = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    RandomAddresses random(seed);
    Term facts = random.terms.truth(true), sum = random.drawAddress(facts);
    ASSERT_TRUE(
        random.tables.agree(foldRemainders(sum), random.tables.get(sum)));
    folded += foldRemainders(sum) != sum;
  }
  EXPECT_GT(folded, 10U);
}

TEST(Digits, LemmasOnPairsOfProductsAndQuotientsHoldEverywhere) {
  for (unsigned seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomAddresses random(seed);
    Term x = random.id * 3 + random.i - random.between(0, 9);
    Term y = random.among({random.a, random.n, -random.a, random.n * 2});
    Term condition =
        less(quotient(x, y) * y, quotient(x, y * random.drawScale()) * y);
    for (Term lemma : getConjuncts(addLemmas(condition)))
      ASSERT_TRUE(llvm::is_contained(getConjuncts(condition), lemma) ||
                  random.tables.agree(lemma, Table(random.tables.points, 1)))
          << spell(lemma);
  }
}

} // namespace
