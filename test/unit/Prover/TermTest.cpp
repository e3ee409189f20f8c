//===- TermTest.cpp - Terms and their walks against brute force -----------===//

#include "Tables.h"
#include "kernel/Analysis/Budgets.h"

#include <set>

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

namespace {

TEST(Terms, MeanWhatTheyWereBuiltFrom) {
  Statistics reached;
  std::set<Kind> kinds;
  for (unsigned seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTerms random(seed);
    for (unsigned i = 0; i < 24; ++i) {
      auto [term, values] = i % 3 ? random.drawInteger(1 + i / 8)
                                  : random.drawCondition(1 + i / 12);
      ASSERT_TRUE(random.tables.agree(term, values));
      kinds.insert(term->kind);
    }
  }
  EXPECT_EQ(kinds.size(), size_t(Kind::All) + 1);
  EXPECT_GT(reached.get(budgets::productMonomials), 0U);
  EXPECT_GT(reached.get(budgets::maskFields), 0U);
}

TEST(Terms, KnowWhatTheyDependOn) {
  RandomTerms random(0);
  for (unsigned i = 0; i < 300; ++i) {
    Term term = random.drawInteger().term;
    SmallVector<Term> used = getVariables(term);
    auto uses = [&](size_t n) {
      return llvm::is_contained(used, random.variables[n].term);
    };
    ASSERT_EQ(term->isLaunchValue, !uses(2) && !uses(3) && !uses(4));
    ASSERT_EQ(term->elementBits, uses(3) ? 3U : 0U);
    ASSERT_EQ(term->hasData, uses(4));
    for (const Monomial &part : Polynomial(getVaryingPart(term)).monomials)
      ASSERT_TRUE(part.factor->elementBits);
  }
}

TEST(Terms, PrintAsArithmetic) {
  TermBuilder terms;
  Term id = terms.variable(
      {.role = Symbol::Role::ProgramId, .detail = Symbol::Dimension{1}},
      Interval::of(0, 999), {});
  Term x = terms.variable({}, Interval::ofSigned(8), {});
  EXPECT_EQ(spell(wrap(id * 3 - x + 1, 8)),
            "wrap8(3 * program_id.y - value + 1)");
  EXPECT_EQ(spell(less(x, id) & ~isZero(x)),
            "(value < program_id.y) && (0 != value)");
  // Written out in full, this would have 2^40 leaves.
  for (unsigned i = 0; i < 40; ++i)
    x = bitXor(wrap(x * x + id, 8), x);
  EXPECT_LT(spell(x).size(), 10'000U);
}

TEST(Walks, EvaluationAgreesWithPlainArithmetic) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomTerms random(seed);
    Valuation valuation;
    for (unsigned i = 0; i < 8; ++i) {
      Sample sample = i % 2 ? random.drawInteger() : random.drawCondition();
      size_t point = random.between(0, int64_t(random.tables.points) - 1);
      for (const auto &[variable, values] : random.variables)
        valuation.set(variable, Int(values[point]));
      ASSERT_EQ(int64_t(valuation.evaluate(sample.term)), sample.values[point])
          << spell(sample.term);
    }
  }
}

TEST(Walks, RewritingSubstitutes) {
  for (unsigned seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTerms random(seed);
    Term term = (seed % 2 ? random.drawInteger() : random.drawCondition()).term;
    // One variable becomes any expression that takes only values that it can.
    Term old = random.variables[random.between(0, 4)].term;
    Int count = old->range.getWidth() / old->divisor + 1;
    Term replacement =
        remainder(random.drawInteger(1).term, count) * old->divisor +
        old->range.low;
    Tables substituted(random.tables.points);
    for (const auto &[variable, values] : random.variables)
      substituted.define(
          variable, variable == old ? random.tables.get(replacement) : values);
    // The callback also sees what a rebuilt part has simplified to, so the old
    // variable first becomes a new one.
    Term fresh = random.terms.variable({.detail = Symbol::Quantity::BitCount},
                                       old->range, {.divisor = old->divisor});
    auto replace = [](Term in, Term from, Term to) {
      return rewrite(in, [&](Term part) { return part == from ? to : part; });
    };
    ASSERT_TRUE(random.tables.agree(
        replace(replace(term, old, fresh), fresh, replacement),
        substituted.get(term)));
  }
}

TEST(Walks, RewritingReachesTheNumberOfAnElement) {
  RandomTerms random(0);
  Term digit = random.variables[3].term, three = random.terms.constant(3);
  auto read = [&](Term element) {
    return random.terms.variable(
        {}, Interval::of(0, 8),
        {.element = element, .divisor = Int(4), .limit = three + 1});
  };
  EXPECT_TRUE(rewrite(read(digit), [&](Term part) {
                return part == digit ? three : part;
              }) == read(three));
}

TEST(Walks, StrippingWrapsKeepsTheLowBits) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    RandomTerms random(seed);
    auto [term, values] = random.drawInteger();
    int64_t bits = random.between(2, 8);
    const Table &stripped = random.tables.get(stripWraps(term, bits));
    for (auto [a, b] : llvm::zip(stripped, values))
      ASSERT_EQ(plainWrap(a, bits), plainWrap(b, bits)) << spell(term);
  }
}

TEST(Walks, DroppingWeakerTestsKeepsTheMeaning) {
  unsigned shortened = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomTerms random(seed);
    Term x = random.drawInteger(2).term, all = random.drawCondition().term;
    for (unsigned i = 0; i < 3; ++i) {
      int64_t sign = random.among({1, 1, -1});
      all = all & notNegative(x * sign + random.between(-3, 6));
    }
    ASSERT_TRUE(
        random.tables.agree(dropWeakerTests(all), random.tables.get(all)));
    shortened += dropWeakerTests(all) != all;
  }
  EXPECT_GT(shortened, 30U);
}

} // namespace
