//===- SolverTest.cpp - Lemmas, methods and launch bounds by enumeration --===//

#include "Methods.h"
#include "Tableau.h"
#include "Tables.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Prover/LaunchBounds.h"
#include "kernel/Prover/Trace.h"

#include "mlir/Analysis/Presburger/Simplex.h"

#include <map>
#include <thread>

using namespace mlir;
using namespace mlir::kernel;

namespace {

/// A condition that only just can hold, or only just cannot: that an integer
/// reaches, or passes, the greatest value that it has under a premise.
Term drawCloseCall(RandomTerms &random) {
  Sample premise = random.drawCondition(), x = random.drawInteger();
  auto most = int64_t(x.term->range.low);
  for (auto [holds, value] : llvm::zip(premise.values, x.values))
    if (holds)
      most = std::max(most, value);
  return premise.term & notNegative(x.term - most - random.between(0, 1));
}

bool canHold(RandomTerms &random, Term condition) {
  return llvm::is_contained(random.tables.get(condition), 1);
}

bool isExample(Valuation example, Term condition) {
  Tables point(1);
  point.interpret = [&](Term x) { return Table{int64_t(example.evaluate(x))}; };
  return point.get(condition)[0];
}

TEST(Lemmas, HoldEverywhere) {
  size_t lemmas = 0;
  for (unsigned seed = 0; seed < 700 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTerms random(seed);
    Term condition = drawCloseCall(random);
    Table always(random.tables.points, 1);
    for (Term lemma : getConjuncts(addLemmas(condition))) {
      if (llvm::is_contained(getConjuncts(condition), lemma))
        continue;
      ASSERT_TRUE(random.tables.agree(lemma, always));
      ++lemmas;
    }
  }
  EXPECT_GT(lemmas, 3000U);
}

TEST(Lemmas, RefinementsHoldEverywhereWhateverTheModel) {
  for (unsigned seed = 0; seed < 700 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTerms random(seed);
    TermSet parts;
    collectParts(random.drawInteger().term, parts);
    DenseMap<Term, int64_t> model;
    auto getValue = [&](Term x) {
      int64_t value =
          seed % 8 ? random.between(-20, 20) : random.between(-5000, 5000);
      return Int(model.try_emplace(x, value).first->second);
    };
    for (Term atom : llvm::make_filter_range(parts, isAtom))
      ASSERT_TRUE(random.tables.agree(getRefinement(atom, getValue),
                                      Table(random.tables.points, 1)));
  }
}

TEST(Methods, TheQuickOnesAreNeverWrong) {
  unsigned refuted = 0, found = 0;
  for (unsigned seed = 0; seed < 1200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTerms random(seed);
    Term condition = drawCloseCall(random);
    if (refuteLinearly(addLemmas(condition))) {
      ASSERT_FALSE(canHold(random, condition)) << spell(condition);
      refuted += !condition->isFalse();
    }
    if (std::optional<Valuation> example = searchLocally(condition, {}, 64)) {
      ASSERT_TRUE(isExample(*example, condition)) << spell(condition);
      ++found;
    }
  }
  EXPECT_GT(refuted, 50U);
  EXPECT_GT(found, 200U);
}

TEST(Methods, TheTableauAgreesWithUpstreamsUntilItOverflows) {
  unsigned refuted = 0;
  for (unsigned seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    bool isHuge = seed % 4 == 0;
    auto draw = [&](int64_t most) {
      return Int(random.between(-most, most)) *
             powerOfTwo(isHuge ? random.among({0, 0, 31, 58}) : 0);
    };
    constexpr unsigned count = 4;
    TermBuilder terms;
    TermSet atoms;
    presburger::Simplex exact(count);
    for (unsigned i = 0; i < count; ++i) {
      Int low = draw(9), high = low + abs(draw(20)) + 1;
      atoms.insert(
          terms.variable({.detail = Symbol::Dimension{i}}, {low, high}, {}));
      SmallVector<Int> above(count + 1), below(count + 1);
      std::tie(above[i], above[count]) = std::pair(Int(1), -low);
      std::tie(below[i], below[count]) = std::pair(Int(-1), high);
      exact.addInequality(above);
      exact.addInequality(below);
    }
    Tableau tableau(atoms);
    for (unsigned step = 0; step < 12; ++step) {
      SmallVector<Int> row;
      Term sum = terms.constant(0);
      for (Term atom : atoms)
        sum = sum + atom * row.emplace_back(draw(3));
      if (sum->isConstant())
        continue;
      sum = sum + row.emplace_back(draw(30));
      bool isEquation = random.between(0, 4) == 0;
      unsigned snapshot = exact.getSnapshot();
      isEquation ? exact.addEquality(row) : exact.addInequality(row);
      bool isEmpty = tableau.contradicts(sum, isEquation);
      ASSERT_TRUE(isEmpty == exact.isEmpty() || (isHuge && !isEmpty));
      refuted += isEmpty;
      if (exact.isEmpty() || step % 2)
        exact.rollback(snapshot);
      else
        tableau.add(sum, isEquation);
    }
  }
  EXPECT_GT(refuted, 1000U);
}

TEST(Methods, Z3RefutesOnlyWhatCannotHold) {
  IntegerSolver integers;
  unsigned refuted = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    RandomTerms random(seed);
    Term condition = drawCloseCall(random);
    integers.reset();
    integers.add(addLemmas(condition));
    uint64_t allowance = budgets::z3BriefWork.limit;
    if (integers.check(allowance) == Answer::Never) {
      ASSERT_FALSE(canHold(random, condition)) << spell(condition);
      refuted += !condition->isFalse();
    }
  }
  EXPECT_GT(refuted, 5U);
}

TEST(Solver, AgreesWithEnumeration) {
  std::map<Method, unsigned> answers;
  for (unsigned seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE(seed);
    RandomTerms random(seed);
    Solver solver(Budget::forAccesses(0));
    for (unsigned i = 0; i < 20; ++i) {
      Term condition = drawCloseCall(random);
      Decision decision = solver.decide(condition, Effort::Brief);
      if (decision.answer == Answer::Undecided)
        continue;
      ++answers[decision.method];
      ASSERT_TRUE(decision.isNever() ? !canHold(random, condition)
                                     : isExample(decision.example, condition))
          << spell(condition);
    }
  }
  EXPECT_EQ(answers.size(), 4U);
}

TEST(Solver, NamesTheBudgetThatRanOut) {
  TermBuilder terms;
  Term x = terms.variable({}, Interval::ofSigned(32), {});
  Term y = terms.variable({.detail = Symbol::Quantity::BitCount},
                          Interval::ofSigned(32), {});
  Term hard = isZero(x * x - y * y * 2) & notNegative(x - 1);
  for (auto [budget, cap] :
       {std::pair(Budget{1, 2, 1000}, &budgets::z3Work),
        std::pair(Budget{5, 5, 1}, &budgets::z3PassWork)}) {
    Statistics reached;
    Decision decision = Solver(budget).decide(hard, Effort::Full);
    EXPECT_EQ(decision.answer, Answer::Undecided);
    EXPECT_TRUE(llvm::is_contained(decision.limits, cap));
    EXPECT_GT(reached.get(*cap), 0U);
  }
}

TEST(Statistics, NestAndKeepThreadsApart) {
  static constexpr Counter events = {"events", ""};
  Statistics outer;
  events.add();
  Statistics inner;
  events.add(2);
  std::thread([] { events.add(4); }).join();
  EXPECT_EQ(outer.get(events), 3U);
  EXPECT_EQ(inner.get(events), 2U);
}

TEST(SmtLib, Z3ReadsItBackAndAgreesWithEnumeration) {
  Z3_config config = Z3_mk_config();
  Z3_context context = Z3_mk_context(config);
  Z3_del_config(config);
  Z3_set_error_handler(context, nullptr);
  unsigned settled = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    RandomTerms random(seed);
    Term condition = drawCloseCall(random);
    std::string script = writeSmtLib(condition);
    Z3_solver solver = Z3_mk_simple_solver(context);
    Z3_solver_inc_ref(context, solver);
    Z3_solver_from_string(context, solver, script.c_str());
    EXPECT_EQ(Z3_get_error_code(context), Z3_OK) << script;
    Z3_params limits = Z3_mk_params(context);
    Z3_params_inc_ref(context, limits);
    Z3_params_set_uint(context, limits, Z3_mk_string_symbol(context, "rlimit"),
                       50'000);
    Z3_solver_set_params(context, solver, limits);
    Z3_params_dec_ref(context, limits);
    if (Z3_lbool verdict = Z3_solver_check(context, solver);
        verdict != Z3_L_UNDEF) {
      EXPECT_EQ(verdict == Z3_L_TRUE, canHold(random, condition)) << script;
      ++settled;
    }
    Z3_solver_dec_ref(context, solver);
  }
  Z3_del_context(context);
  EXPECT_GT(settled, 30U);
}

/// Whether every launch that meets `check` has `goal` wherever `facts` hold.
/// Counts the checks that some launch meets.
testing::AssertionResult ensures(RandomTerms &random, Term check, Term facts,
                                 Term goal, unsigned &useful) {
  if (!check)
    return testing::AssertionSuccess();
  if (!check->isLaunchValue)
    return testing::AssertionFailure()
           << spell(check) << " is not for a launcher";
  useful += canHold(random, check);
  const Table &fails = random.tables.get(check & facts & ~goal);
  for (size_t point = 0; point < fails.size(); ++point)
    if (fails[point] && random.isLaunched(point))
      return testing::AssertionFailure()
             << spell(check) << "\ndoes not ensure " << spell(goal)
             << "\ngiven " << spell(facts);
  return testing::AssertionSuccess();
}

/// Masks that bound some parts of `x` by launch values.
Term drawFacts(RandomTerms &random, Term x) {
  TermSet parts;
  collectParts(x, parts);
  Term facts = random.terms.truth(true);
  for (int64_t i = random.between(0, 3); i > 0; --i) {
    Term part = parts[random.between(0, int64_t(parts.size()) - 1)];
    Term bound = random.variables[random.between(0, 1)].term;
    bound = bound + random.between(-2, 4);
    facts =
        facts & (part->isCondition()
                     ? part
                     : notNegative((bound - part) * random.among({1, 1, -1})));
  }
  return facts;
}

TEST(LaunchBounds, AConditionKeepsItsTermInside) {
  unsigned useful = 0;
  for (unsigned seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTerms random(seed);
    for (unsigned i = 0; i < 12; ++i) {
      Sample sample = random.drawInteger(1 + i % 3);
      Term x = sample.term * random.among({1, -1}),
           facts = drawFacts(random, x);
      Term low = random.terms.constant(x->range.low);
      Term high = random.terms.constant(
          random.tables.get(
              x)[random.between(0, int64_t(random.tables.points) - 1)] -
          1);
      Term check = getLaunchCondition(x, low, high, facts,
                                      Int(random.among({0, 3, 256})));
      ASSERT_TRUE(ensures(random, check, facts, atMost(x, high), useful));
    }
  }
  EXPECT_GT(useful, 300U);
}

TEST(LaunchBounds, SoDoThoseForWrapsSignsAndIndices) {
  unsigned wraps = 0, signs = 0, indices = 0;
  for (unsigned seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomTerms random(seed);
    Term x = random.drawInteger().term, facts = drawFacts(random, x);
    if (Term wrapped = wrap(x, 5); wrapped->is(TermNode::Kind::Wrap))
      ASSERT_TRUE(ensures(random, getNoWrapCondition(wrapped, facts), facts,
                          equal(wrapped, wrapped->operands[0]), wraps));
    // A signed division, as its term corrects for the sign.
    if (seed % 3 == 0)
      x = choose(notNegative(x), quotient(x, Int(3)), -quotient(-x, Int(3)));
    ASSERT_TRUE(ensures(random, getNotNegativeCondition(x),
                        random.terms.truth(true), notNegative(x), signs));
    Term extent = random.variables[1].term + random.between(0, 20);
    ASSERT_TRUE(ensures(random, getInBoundsCondition(x, extent, facts), facts,
                        notNegative(x) & less(x, extent), indices));
  }
  EXPECT_GT(std::min({wraps, signs, indices}), 30U);
}

TEST(LaunchBounds, TwoNegativeLowerBoundsMakeNoPositiveOne) {
  // Only the mask bounds the data, and a large n leaves it far too loose.
  TermBuilder terms;
  Term n = terms.variable(
      {.role = Symbol::Role::GridSize, .detail = Symbol::Dimension{0}},
      Interval::of(0, 100), {});
  Term data = terms.variable({}, Interval::of(0, 10), {});
  Term square = terms.product({-data + 11, -data + 11});
  Term check = getLaunchCondition(square, terms.constant(2), square,
                                  atMost(data, n), Int(0));
  ASSERT_TRUE(check);
  Valuation launch;
  launch.set(n, Int(100));
  EXPECT_FALSE(launch.holds(check));
}

} // namespace
