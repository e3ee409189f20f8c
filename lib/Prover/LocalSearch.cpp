//===- LocalSearch.cpp - Looking for values that satisfy a condition ------===//
//
// Each step picks a test that fails, works out what one of its operands would
// have to be, and follows that wish down to a variable. Most conditions that
// can hold yield in a few steps, and with small values.
//
//===----------------------------------------------------------------------===//

#include "Methods.h"

#include <random>

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

namespace {
class Search {
public:
  // Seeded alike each time, so that compiling is deterministic.
  // NOLINTNEXTLINE(bugprone-random-generator-seed)
  explicit Search(Valuation start) : values(std::move(start)) {}

  void wish(Term condition, bool holds) {
    ArrayRef<Term> operands = condition->operands;
    switch (condition->kind) {
    case Kind::Not:
      return wish(operands[0], !holds);
    case Kind::NotNegative:
      return holds ? move(operands[0], Int(0), 1)
                   : move(operands[0], Int(-1), -1);
    case Kind::Zero: {
      int direction = holds ? 0 : flip() ? 1 : -1;
      return move(operands[0], Int(direction), direction);
    }
    default: {
      auto wrong = llvm::filter_to_vector(
          operands, [&](Term part) { return values.holds(part) != holds; });
      if (!wrong.empty())
        wish(wrong[pick(wrong.size())], holds);
    }
    }
  }

  Valuation values;

private:
  size_t pick(size_t count) { return random() % count; }
  bool flip() { return pick(2); }

  /// `amount` over `unit`, rounded so as to overshoot in `direction`.
  static Int divide(const Int &amount, const Int &unit, int direction) {
    return (direction > 0) == (unit > 0) ? ceilDiv(amount, unit)
                                         : floorDiv(amount, unit);
  }

  void moveSum(Term sum, const Int &target, int direction) {
    Int gap = target - values.evaluate(sum);
    SmallVector<size_t> movable;
    for (auto [i, factor] : llvm::enumerate(sum->operands))
      if (values.evaluate(factor) != ((gap > 0) == (sum->coefficients[i] > 0)
                                          ? factor->range.high
                                          : factor->range.low))
        movable.push_back(i);
    if (movable.empty())
      return;
    size_t i = movable[pick(movable.size())];
    const Int &unit = sum->coefficients[i];
    move(sum->operands[i],
         values.evaluate(sum->operands[i]) + divide(gap, unit, direction),
         unit > 0 ? direction : -direction);
  }

  void moveProduct(Term product, const Int &target, int direction) {
    size_t chosen = pick(product->operands.size());
    Int rest(1);
    for (auto [i, factor] : llvm::enumerate(product->operands))
      if (i != chosen)
        rest *= values.evaluate(factor);
    if (rest == 0)
      return move(product->operands[chosen], Int(1), 1);
    move(product->operands[chosen], divide(target, rest, direction),
         rest > 0 ? direction : -direction);
  }

  /// Tries to bring `term` to `target`, or past it in `direction`.
  void move(Term term, Int target, int direction) {
    ArrayRef<Term> operands = term->operands;
    target = std::clamp(target, term->range.low, term->range.high);
    switch (term->kind) {
    case Kind::Variable:
      return values.set(term, divide(target, term->divisor, direction) *
                                  term->divisor);
    case Kind::Sum:
      return moveSum(term, target, direction);
    case Kind::Product:
      return moveProduct(term, target, direction);
    case Kind::Quotient:
    case Kind::Remainder: {
      Int divisor = values.evaluate(operands[1]);
      if (term->is(Kind::Quotient) ? divisor <= 0 : divisor <= target)
        return move(operands[1], term->is(Kind::Quotient) ? Int(1) : target + 1,
                    1);
      if (term->is(Kind::Quotient) && !operands[1]->isConstant() && !pick(3))
        return move(operands[1], Int(1 + int64_t(pick(4))), 1);
      Int gap = target - values.evaluate(term);
      return move(operands[0],
                  values.evaluate(operands[0]) +
                      (term->is(Kind::Quotient) ? gap * divisor : gap),
                  direction);
    }
    case Kind::Wrap:
      return move(operands[0], target, direction);
    case Kind::Choose: {
      bool first = values.holds(operands[0]);
      Term arm = operands[first ? 1 : 2];
      if (!pick(4) || !arm->range.contains({target, target}))
        return wish(operands[0], !first);
      return move(arm, target, direction);
    }
    default:
      return move(operands[flip()], target, direction);
    }
  }

  std::minstd_rand random;
};
} // namespace

std::optional<Valuation> mlir::kernel::searchLocally(Term condition,
                                                     const Valuation &start,
                                                     unsigned steps) {
  constexpr unsigned stepsPerStart = 32;
  Search search(start);
  for (unsigned step = 1; step <= steps; ++step) {
    if (search.values.holds(condition))
      return std::move(search.values);
    if (step % stepsPerStart == 0)
      search.values = start;
    else
      search.wish(condition, true);
  }
  return std::nullopt;
}
