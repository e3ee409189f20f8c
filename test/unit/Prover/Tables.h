//===- Tables.h - The value of a term at every point of a small space -----===//
//
// This arithmetic is written apart from the compiler's, in plain integers.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_TEST_PROVER_TABLES_H
#define KERNEL_TEST_PROVER_TABLES_H

#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Diagnostics.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <unordered_map>

namespace mlir::kernel {

/// One number for each point. A condition is 0 or 1.
using Table = std::vector<int64_t>;

inline int64_t plainQuotient(int64_t a, int64_t b) {
  return b <= 0 ? 0 : a / b - (a % b < 0);
}
inline int64_t plainRemainder(int64_t a, int64_t b) {
  return a - b * plainQuotient(a, b);
}
inline int64_t plainWrap(int64_t a, int64_t bits) {
  return int64_t(uint64_t(a) << (64 - bits)) >> (64 - bits);
}

class Random {
public:
  explicit Random(unsigned seed) : engine(seed) {}
  int64_t between(int64_t low, int64_t high) {
    return low + int64_t(engine() % (high - low + 1));
  }
  template <typename T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, int64_t(choices.size()) - 1)];
  }

private:
  std::mt19937 engine;
};

class Tables {
public:
  explicit Tables(size_t points) : points(points) {}

  void define(Term variable, Table values);
  /// Fails the test if any part of `term` leaves its range, or is not a
  /// multiple of its divisor.
  const Table &get(Term term);
  /// Whether `term` has these values; if not, says where it differs.
  testing::AssertionResult agree(Term term, const Table &expected);

  size_t points;
  /// Gives the values of a variable that was not defined.
  std::function<Table(Term)> interpret;

private:
  std::unordered_map<const TermNode *, Table> known;
};

/// A term, and what it ought to come to by plain evaluation of the expression
/// from which it was built.
struct Sample {
  Term term;
  Table values;
};

/// Draws expressions over two launch values, a program's id, a digit of an
/// element and a value from memory. The points are all of their combinations.
class RandomTerms : public Random {
public:
  explicit RandomTerms(unsigned seed);

  Sample drawInteger(unsigned depth = 3);
  Sample drawCondition(unsigned depth = 2);
  Sample getConstant(int64_t value);
  /// Whether the program's id is within its limit at `point`.
  bool isLaunched(size_t point);

  TermBuilder terms;
  SmallVector<Sample> variables;
  Tables tables{0};

private:
  Sample drawOperation(unsigned depth);
  Sample drawLongSum();
};

} // namespace mlir::kernel

#endif // KERNEL_TEST_PROVER_TABLES_H
