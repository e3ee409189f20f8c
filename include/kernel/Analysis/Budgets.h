//===- Budgets.h - Where terms and the prover stop trying -----------------===//
//
// These keep the time of a compile linear in the size of its kernel. Reaching
// one loses precision and never soundness: a term becomes an unknown, a fact is
// left out, or a question stays undecided. Each counts the times that it cut
// work short, which `--kernel-statistics` prints.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_ANALYSIS_BUDGETS_H
#define KERNEL_ANALYSIS_BUDGETS_H

#include "kernel/Dialect/Statistics.h"

namespace mlir::kernel {

struct Cap : Counter {
  uint64_t limit;

  constexpr Cap(StringLiteral name, uint64_t limit, StringLiteral meaning)
      : Counter{name, meaning, /*isLimit=*/true}, limit(limit) {}

  /// Whether `amount` is within the limit. A refusal is counted, so ask only
  /// about work that is wanted.
  bool allows(uint64_t amount) const {
    if (amount > limit)
      add();
    return amount <= limit;
  }
  /// As much of `amount` as is allowed.
  uint64_t clamp(uint64_t amount) const {
    return allows(amount) ? amount : limit;
  }
};

namespace budgets {

// Building terms.
inline constexpr Cap
    productMonomials("max-product-monomials", 64,
                     "monomials in a product that is multiplied out");
inline constexpr Cap
    maskFields("max-mask-fields", 4,
               "runs of ones in a mask that becomes arithmetic");
inline constexpr Cap
    strippedFactors("max-stripped-factors", 5,
                    "factors in a product whose wraps are stripped");
inline constexpr Cap nestedWraps("max-nested-wraps", 4,
                                 "wraps kept inside one another");
inline constexpr Cap termDepth("max-term-depth", 64,
                               "levels in the term of a value");
inline constexpr Cap
    pickedDepth("max-picked-depth", 24,
                "levels in the term of a value at a position from data");
inline constexpr Cap termWidth("max-term-width", 96,
                               "operands of the term of a value");
inline constexpr Cap termDegree("max-term-degree", 6,
                                "factors in the term of a value");
inline constexpr Cap terms("max-terms", 1'500'000, "terms for one kernel");
inline constexpr Cap tableBends("max-table-bends", 16,
                                "changes of slope in a constant table");
inline constexpr Cap combinerDepth("max-combiner-depth", 6,
                                   "nested choices in a combiner");
inline constexpr Cap divisorValues("max-divisor-values", 64,
                                   "values followed to find a carried divisor");
inline constexpr Cap floatSteps("max-float-steps", 48,
                                "floats followed to find the range of one");
inline constexpr Cap stagingStores("max-staging-stores", 16,
                                   "stores followed to find what a load gives");

// Gathering the facts for a question.
inline constexpr Cap assertsSeen("max-asserts-seen", 128,
                                 "earlier asserts looked at for one variable");
inline constexpr Cap assertsUsed("max-asserts-used", 8,
                                 "asserts used for one variable");
inline constexpr Cap requiresUsed("max-requires-used", 32,
                                  "requires used for one variable");
inline constexpr Cap exitsUsed("max-exits-used", 2,
                               "exits of loops used for one variable");
inline constexpr Cap facts("max-facts", 128, "facts for one question");
inline constexpr Cap wholeQuestion(
    "max-whole-question", 100,
    "parts of a question that is not first tried without distant facts");
inline constexpr Cap factRounds("max-fact-rounds", 6,
                                "rounds of facts about the variables of facts");

// Loop invariants.
inline constexpr Cap
    invariantSubjects("max-invariant-subjects", 12,
                      "carried values whose invariants are inferred at once");
inline constexpr Cap invariantBounds("max-invariant-bounds", 10,
                                     "guessed bounds of one kind");
inline constexpr Cap invariantFacts("max-invariant-facts", 400,
                                    "invariants for one question");
inline constexpr Cap briefInvariantWork(
    "max-brief-invariant-work", 6000,
    "work on invariants where a check on the device would do");

// Launch checks.
inline constexpr Cap
    wrapAssumptions("max-wrap-assumptions", 32,
                    "wraps that one proof may rule out at launch");
inline constexpr Cap launchBoundSteps("max-launch-bound-steps", 400,
                                      "terms bounded for one launch check");
inline constexpr Cap signConditions("max-sign-conditions", 64,
                                    "signs that one launch check may ask for");

// Lemmas.
inline constexpr Cap
    congruentElements("max-congruent-elements", 64,
                      "elements of tiles that are compared in pairs");
inline constexpr Cap settledWraps("max-settled-wraps", 24,
                                  "wraps tried for removal from one question");
inline constexpr Cap wrapProofs("max-wrap-proofs", 12,
                                "proofs that such a wrap does not happen");
inline constexpr Cap
    lemmaParts("max-lemma-parts", 20'000,
               "parts of a question that get their definitions");
inline constexpr Cap productLemmas("max-product-lemmas", 160,
                                   "lemmas about products for one question");
inline constexpr Cap
    pairLemmas("max-pair-lemmas", 24,
               "pairs of products or quotients that are compared");
inline constexpr Cap lemmaConstant("max-lemma-constant", 1 << 20,
                                   "the constant of a test that is multiplied");
inline constexpr Cap spelledBits("max-spelled-bits", 12,
                                 "bits of an `and` that are spelt out");

// The methods of the solver. Z3 counts its work in deterministic units, and
// does about 300 in a millisecond.
inline constexpr Cap searchSteps("max-search-steps", 400,
                                 "steps of the search for an example");
inline constexpr Cap simplexAtoms("max-simplex-atoms", 160,
                                  "unknowns for the simplex method");
inline constexpr Cap simplexProbes("max-simplex-probes", 800,
                                   "tests tried against the tableau");
inline constexpr Cap simplexWork("max-simplex-work", 2'000'000,
                                 "entries of the tableau that are rewritten");
inline constexpr Cap simplexRounds("max-simplex-rounds", 5,
                                   "rounds of such tries");
inline constexpr Cap z3Rounds("max-z3-rounds", 24,
                              "models of Z3 that are refined");
inline constexpr Cap
    z3BriefWork("max-z3-brief-work", 30'000,
                "Z3's work where a guard or a barrier would do");
inline constexpr Cap z3Work("max-z3-work", 480'000,
                            "Z3's work on one question");
inline constexpr Cap z3PassWork("max-z3-pass-work", 3'000'000,
                                "Z3's work in one pass over a kernel");
inline constexpr Cap
    z3Milliseconds("max-z3-milliseconds", 20'000,
                   "time for one call of Z3, should it miscount its work");

// Races between blocks.
inline constexpr Cap digitSplits("max-digit-splits", 32,
                                 "equations of one pair that are taken apart");
inline constexpr Cap racePairs("max-race-pairs", 20'000,
                               "pairs of accesses asked about for races");

// Others.
inline constexpr Cap
    collisionQuestions("max-collision-questions", 4000,
                       "pairs of accesses asked about for barriers");
inline constexpr Cap witnessWork("max-witness-work", 6000,
                                 "work on making a witness small");
inline constexpr Cap
    witnessVariables("max-witness-variables", 12,
                     "variables of a witness that are made small");

/// What each access of a kernel adds to `z3PassWork` and `collisionQuestions`.
constexpr uint64_t z3WorkPerAccess = 30'000, collisionQuestionsPerAccess = 16;
/// The re-check gets this many times Z3's work, so that it does not lose for
/// want of budget what an earlier pass proved.
constexpr uint64_t recheckFactor = 8;
/// The short searches for an example: before any other method, and from each
/// model of Z3.
constexpr unsigned shortSearchSteps = 64, modelSteps = 32;

} // namespace budgets
} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_BUDGETS_H
