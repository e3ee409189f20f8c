//===- Tables.cpp - The value of a term at every point of a small space ---===//

#include "Tables.h"

#include <numeric>

namespace mlir::kernel {

using Kind = TermNode::Kind;
using Role = Symbol::Role;

static int64_t apply(Term term, ArrayRef<int64_t> x) {
  switch (term->kind) {
  case Kind::Sum: {
    auto total = int64_t(term->constant);
    for (size_t i = 0; i < x.size(); ++i)
      total += x[i] * int64_t(term->coefficients[i]);
    return total;
  }
  case Kind::Product:
    return std::accumulate(x.begin(), x.end(), int64_t(1), std::multiplies<>());
  case Kind::Quotient:
    return plainQuotient(x[0], x[1]);
  case Kind::Remainder:
    return plainRemainder(x[0], x[1]);
  case Kind::Wrap:
    return plainWrap(x[0], int64_t(term->constant));
  case Kind::Min:
    return std::min(x[0], x[1]);
  case Kind::Max:
    return std::max(x[0], x[1]);
  case Kind::Choose:
    return x[0] ? x[1] : x[2];
  case Kind::BitAnd:
    return x[0] & x[1];
  case Kind::BitOr:
    return x[0] | x[1];
  case Kind::BitXor:
    return x[0] ^ x[1];
  case Kind::NotNegative:
    return x[0] >= 0;
  case Kind::Zero:
  case Kind::Not:
    return x[0] == 0;
  case Kind::All:
    return !llvm::is_contained(x, 0);
  case Kind::Variable:
    break;
  }
  llvm_unreachable("a variable is looked up");
}

void Tables::define(Term variable, Table values) {
  auto divisor = int64_t(variable->divisor);
  auto isMultiple = [&](int64_t x) {
    return divisor ? x % divisor == 0 : x == 0;
  };
  auto [low, high] = std::ranges::minmax(values);
  const Interval &range = variable->range;
  EXPECT_TRUE(range.contains(Interval::of(low, high)))
      << spell(variable) << " goes from " << low << " to " << high
      << ", outside [" << spell(range.low) << ", " << spell(range.high) << "]";
  // Collisions takes the low end of a range as one of its multiples.
  EXPECT_TRUE(llvm::all_of(values, isMultiple) &&
              (divisor == 0 || range.low % divisor == 0))
      << spell(variable) << " is no multiple of " << divisor;
  known[variable.get()] = std::move(values);
}

const Table &Tables::get(Term term) {
  if (auto found = known.find(term.get()); found != known.end())
    return found->second;
  if (term->is(Kind::Variable)) {
    define(term, interpret(term));
    return known.at(term.get());
  }
  auto operands =
      llvm::map_to_vector(term->operands, [&](Term x) { return &get(x); });
  Table values(points);
  SmallVector<int64_t> x(operands.size());
  for (size_t point = 0; point < points; ++point) {
    for (size_t i = 0; i < x.size(); ++i)
      x[i] = (*operands[i])[point];
    values[point] = apply(term, x);
  }
  define(term, std::move(values));
  return known.at(term.get());
}

testing::AssertionResult Tables::agree(Term term, const Table &expected) {
  const Table &values = get(term);
  size_t point = std::ranges::mismatch(values, expected).in1 - values.begin();
  if (point == points)
    return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure()
                                     << spell(term) << " is " << values[point]
                                     << ", not " << expected[point] << ", for";
  for (Term variable : getVariables(term))
    failure << " " << spell(variable) << " = " << get(variable)[point];
  return failure;
}

RandomTerms::RandomTerms(unsigned seed) : Random(seed) {
  auto add = [&](const Symbol &symbol, int64_t count, bool startsAtZero,
                 TermBuilder::VariableOptions options) {
    int64_t step = startsAtZero ? 1 : among({1, 1, 1, 2, 3, 4, 16});
    int64_t low = startsAtZero ? 0 : step * among({-7, -4, -2, -1, 0, 0, 1, 5});
    options.divisor = Int(step);
    variables.push_back(
        {terms.variable(symbol, Interval::of(low, low + step * (count - 1)),
                        options),
         {}});
    tables.points *= count;
  };
  tables.points = 1;
  add({.role = Role::GridSize, .detail = Symbol::Dimension{0}}, 4, false, {});
  add({.role = Role::GridSize, .detail = Symbol::Dimension{1}}, 3, false, {});
  add({.role = Role::ProgramId, .detail = Symbol::Dimension{0}}, 3, true,
      {.limit = variables[0].term - 1});
  add({.role = Role::Element, .detail = Symbol::Digit{0, 2, 0}}, 4, true,
      {.elementBits = 3});
  add({}, 5, false, {});
  size_t pitch = 1;
  for (auto &[term, values] : variables) {
    auto step = int64_t(term->divisor);
    size_t count = int64_t(term->range.getWidth()) / step + 1;
    for (size_t point = 0; point < tables.points; ++point)
      values.push_back(int64_t(term->range.low) +
                       int64_t(point / pitch % count) * step);
    tables.define(term, values);
    pitch *= count;
  }
}

bool RandomTerms::isLaunched(size_t point) {
  return variables[2].values[point] <=
         std::max<int64_t>(variables[0].values[point] - 1, 0);
}

Sample RandomTerms::getConstant(int64_t value) {
  return {terms.constant(value), Table(tables.points, value)};
}

template <typename Plain>
static Sample combine(Term term, const Sample &a, const Sample &b,
                      Plain plain) {
  Sample result = {term, a.values};
  for (size_t point = 0; point < a.values.size(); ++point)
    result.values[point] = plain(a.values[point], b.values[point]);
  return result;
}

static Sample select(const Sample &condition, const Sample &a,
                     const Sample &b) {
  Sample result = {choose(condition.term, a.term, b.term), a.values};
  for (size_t point = 0; point < a.values.size(); ++point)
    if (!condition.values[point])
      result.values[point] = b.values[point];
  return result;
}

static Sample operator+(const Sample &a, const Sample &b) {
  return combine(a.term + b.term, a, b, std::plus<>());
}

static Sample operator*(const Sample &a, const Sample &b) {
  return combine(a.term * b.term, a, b, std::multiplies<>());
}

static Sample minimum(const Sample &a, const Sample &b) {
  return combine(minimum(a.term, b.term), a, b, std::ranges::min);
}

/// A product of two of these has too many monomials to be multiplied out.
Sample RandomTerms::drawLongSum() {
  Sample total = getConstant(between(-2, 2));
  int64_t last = among({1, 4});
  for (int64_t k = 0; k < 12; ++k) {
    Sample x = variables[between(0, last)] + getConstant(k);
    Sample size = getConstant(k % 2 + 2);
    total = total +
            combine(remainder(x.term, size.term), x, size, plainRemainder) +
            minimum(x, getConstant(k + between(0, 2)));
  }
  return total + getConstant(-int64_t(total.term->range.low) * between(0, 1));
}

Sample RandomTerms::drawOperation(unsigned depth) {
  Sample a = drawInteger(depth - 1), b = drawInteger(depth - 1);
  Term x = a.term, y = b.term;
  switch (between(0, 16)) {
  case 0:
    return a + b;
  case 1:
    return combine(x - y, a, b, std::minus<>());
  case 2:
  case 3:
    return a * b;
  case 4:
  case 5:
    // A high and a low digit, which most rules look for.
    return a * getConstant(among({-8, -4, 2, 3, 4, 4, 8, 12, 16})) + b;
  case 6:
    return combine(quotient(x, y), a, b, plainQuotient);
  case 7:
    return combine(remainder(x, y), a, b, plainRemainder);
  case 8:
  case 9: {
    int64_t bits = among({2, 4, 4, 5, 6, 8});
    return combine(wrap(x, bits), a, getConstant(bits), plainWrap);
  }
  case 10:
    return minimum(a, b);
  case 11:
    return combine(maximum(x, y), a, b, std::ranges::max);
  case 12:
    return select(drawCondition(depth - 1), a, between(0, 2) ? b : a + b);
  case 13:
    return combine(bitAnd(x, y), a, b, std::bit_and<>());
  case 14:
    return combine(bitOr(x, y), a, b, std::bit_or<>());
  case 15:
    return combine(bitXor(x, y), a, b, std::bit_xor<>());
  default: {
    if (between(0, 15))
      return a * a;
    Sample first = drawLongSum();
    return first * drawLongSum();
  }
  }
}

Sample RandomTerms::drawInteger(unsigned depth) {
  if (depth == 0 || between(0, 5) == 0)
    return between(0, 2)
               ? variables[between(0, 4)]
               : getConstant(among<int64_t>({2, 4, 8, between(-9, 17),
                                             between(-9, 17), 0x155, -0x156}));
  // Small enough that no lemma about it overflows a table.
  while (true)
    if (Sample sample = drawOperation(depth);
        Interval::ofSigned(14).contains(sample.term->range))
      return sample;
}

Sample RandomTerms::drawCondition(unsigned depth) {
  int64_t choice = between(0, depth == 0 ? 3 : 7);
  Sample a = choice < 4 ? drawInteger(depth) : drawCondition(depth - 1);
  Sample b = choice < 4 ? drawInteger(depth) : drawCondition(depth - 1);
  Term x = a.term, y = b.term;
  switch (choice) {
  case 0:
    return combine(less(x, y), a, b, std::less<>());
  case 1:
    return combine(atMost(x, y), a, b, std::less_equal<>());
  case 2:
    return combine(equal(x, y), a, b, std::equal_to<>());
  case 3:
    return combine(~equal(x, y), a, b, std::not_equal_to<>());
  case 4:
    return combine(x & y, a, b, std::logical_and<>());
  case 5:
    return combine(terms.any({x, y}), a, b, std::logical_or<>());
  case 6:
    return combine(implies(x, y), a, b, std::less_equal<>());
  default:
    return select(drawCondition(depth - 1), a, b);
  }
}

} // namespace mlir::kernel
