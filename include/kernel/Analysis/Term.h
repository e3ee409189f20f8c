//===- Term.h - Symbolic integers and conditions --------------------------===//
//
// A term denotes a mathematical integer, or a truth value. Terms are uniqued
// and kept in a normal form, a polynomial over everything that is not a sum or
// a product, so most questions about indices are settled by building them:
//
//   wrap(1024 * pid + lane, 32)       is  wrap(1024 * pid, 32) + lane
//   equal(4 * a + i, 4 * b + j)       is  equal(a, b) & equal(i, j)
//
// given 0 <= lane < 1024 and 0 <= i, j < 4. Each term knows a range and a
// divisor, which hold for all values of its variables. Every operation is
// total, so a term never smuggles in an assumption.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_ANALYSIS_TERM_H
#define KERNEL_ANALYSIS_TERM_H

#include "mlir/IR/Value.h"
#include "llvm/ADT/DynamicAPInt.h"

#include <deque>
#include <unordered_set>
#include <variant>

namespace mlir::kernel {

using Int = llvm::DynamicAPInt;

Int powerOfTwo(unsigned exponent);
/// `value` in two's complement; it must fit.
APInt toAPInt(const Int &value, unsigned bits);
/// The largest power of two that divides `value`, up to 2^62.
int64_t getPowerOfTwoFactor(const Int &value);

/// The integers from `low` to `high`, both included; never empty.
struct Interval {
  Int low, high;

  static Interval of(int64_t low, int64_t high) {
    return {Int(low), Int(high)};
  }
  static Interval ofSigned(unsigned bits);
  bool contains(const Interval &other) const {
    return low <= other.low && other.high <= high;
  }
  bool overlaps(const Interval &other) const {
    return low <= other.high && other.low <= high;
  }
  Int getWidth() const { return high - low; }
};

struct LoopIteration;
struct TermNode;
class TermBuilder;

/// A handle to a uniqued term; it may be null.
class Term {
public:
  Term(const TermNode *node = nullptr) : node(node) {}
  const TermNode *operator->() const { return node; }
  const TermNode *get() const { return node; }
  explicit operator bool() const { return node; }
  /// Identity, not the condition that the values are equal.
  bool operator==(const Term &other) const = default;

private:
  const TermNode *node;
};

inline llvm::hash_code hash_value(Term term) {
  return llvm::hash_value(term.get());
}
/// Prints as a `TermPrinter` does, on one line.
raw_ostream &operator<<(raw_ostream &stream, Term term);

/// What a variable stands for. The solver takes two variables with equal
/// symbols, at equal elements, to be one number. So a symbol must say all of
/// what its variable means, whichever way a rule came to make it.
struct Symbol {
  enum class Role : uint8_t {
    // Launch values: the scalar argument, or the buffer argument, is `value`.
    Argument,
    Extent,
    Stride,
    GridSize,
    ProgramId,
    /// Some bits of the number of a tile's element, or of a thread.
    Element,
    /// How many iterations the loop `op` has completed.
    IterationCount,
    /// A loop's block argument, `value`.
    Carried,
    /// Anything else about `value`, such as what a load gave.
    Data,
  };
  /// Which number about `value` a variable is.
  enum class Quantity : uint8_t {
    /// The value itself. An `i1` is 0 or -1.
    Value,
    /// The count of bits that its op takes, where the operand is not 0.
    BitCount,
    /// Where along the axis a reduction or a scan found the input it picked.
    PickedPosition,
    /// The least and the greatest input along the axis of a sum, and where they
    /// are.
    LeastInput,
    LeastPosition,
    GreatestInput,
    GreatestPosition,
    /// The sum without wrapping; for a scan, without the element's own input.
    ExactSum,
    /// A free choice, which stands in for a comparison.
    EitherOutcome,
  };
  /// Of a buffer, or of the grid.
  struct Dimension {
    unsigned index;
    bool operator==(const Dimension &other) const = default;
  };
  /// `bits` bits of a number, from bit `low` up. Each group is its own number.
  struct Digit {
    unsigned low, bits, group;
    bool operator==(const Digit &other) const = default;
  };

  Role role = Role::Data;
  Value value = {};
  Operation *op = nullptr;
  std::variant<Quantity, Dimension, Digit> detail = Quantity::Value;
  const LoopIteration *iteration = nullptr;

  /// For an extent, a stride, the grid's size or a program's id.
  unsigned getDimension() const { return std::get<Dimension>(detail).index; }
  bool isLaunchValue() const { return role <= Role::GridSize; }
  bool operator==(const Symbol &other) const = default;
};

llvm::hash_code hash_value(const Symbol &symbol);

struct TermNode {
  enum class Kind : uint8_t {
    /// `constant` plus `coefficients` times `operands`, none of them a sum.
    Sum,
    Product,
    /// Its operand, if any, is the number of the element of a tile.
    Variable,
    /// Rounding down; a divisor that is not positive gives 0, and leaves all of
    /// the dividend as the remainder.
    Quotient,
    Remainder,
    /// The signed integer of `constant` bits that is congruent to the operand.
    Wrap,
    Min,
    Max,
    Choose,
    BitAnd,
    BitOr,
    BitXor,
    // Conditions, whose values are 0 and 1. `All` of nothing is true.
    NotNegative,
    Zero,
    Not,
    All,
  };

  Kind kind = Kind::Sum;
  Int constant;
  SmallVector<Term, 2> operands;
  SmallVector<Int, 2> coefficients;
  Symbol symbol;
  Interval range;
  /// Every value is a multiple of this; 0 only for the constant 0.
  Int divisor = Int(1);
  /// For a variable, an upper bound wherever the kernel uses it; may be null.
  Term limit;

  /// The bits of an element's number that its `Element` variables stand for.
  uint32_t elementBits = 0;
  /// Whether all of its variables are launch values.
  bool isLaunchValue = true;
  /// Whether it has a `Data` or `Carried` variable.
  bool hasData = false;
  unsigned depth = 0, degree = 1, id = 0;
  TermBuilder *builder = nullptr;

  bool is(Kind other) const { return kind == other; }
  bool isConstant() const { return is(Kind::Sum) && operands.empty(); }
  bool isTrue() const { return is(Kind::All) && operands.empty(); }
  bool isFalse() const { return is(Kind::Not) && operands[0]->isTrue(); }
  bool isCondition() const { return kind >= Kind::NotNegative; }
};

/// `coefficient` times `factor`, which is not a sum.
struct Monomial {
  Term factor;
  Int coefficient;
};

/// Any integer term, taken apart as a sum.
struct Polynomial {
  Polynomial() = default;
  explicit Polynomial(Term term);

  Int constant;
  SmallVector<Monomial, 8> monomials;
};

/// Owns terms.
class TermBuilder {
public:
  TermBuilder();
  TermBuilder(const TermBuilder &) = delete;
  TermBuilder &operator=(const TermBuilder &) = delete;

  Term constant(const Int &value);
  Term constant(int64_t value) { return constant(Int(value)); }
  Term truth(bool value) const { return value ? trueTerm : falseTerm; }
  Term sum(Polynomial polynomial);
  /// The product as it stands. A factor may be a sum, but not a product.
  Term product(ArrayRef<Term> factors);
  Term all(ArrayRef<Term> conditions);
  Term any(ArrayRef<Term> conditions);

  struct VariableOptions {
    Term element = {};
    Int divisor = Int(1);
    Term limit = {};
    uint32_t elementBits = 0;
  };
  Term variable(const Symbol &symbol, Interval range,
                const VariableOptions &options);

  /// The one term equal to `node`, whose operands are already simplified.
  Term intern(TermNode node);
  size_t size() const { return nodes.size(); }

private:
  Term find(TermNode &node);

  struct Hash {
    size_t operator()(const TermNode *node) const;
  };
  struct Equal {
    bool operator()(const TermNode *a, const TermNode *b) const;
  };
  std::deque<TermNode> nodes;
  std::unordered_set<const TermNode *, Hash, Equal> unique;
  Term trueTerm, falseTerm;
};

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator+(Term a, const Int &b);
Term operator*(Term a, const Int &b);
inline Term operator+(Term a, int64_t b) { return a + Int(b); }
inline Term operator-(Term a, int64_t b) { return a + -Int(b); }
inline Term operator*(Term a, int64_t b) { return a * Int(b); }
inline Term operator-(Term a) { return a * -1; }

Term quotient(Term a, Term b);
Term remainder(Term a, Term b);
Term quotient(Term a, const Int &b);
Term remainder(Term a, const Int &b);
Term wrap(Term a, unsigned bits);
Term minimum(Term a, Term b);
Term maximum(Term a, Term b);
/// The arms are both integers or both conditions.
Term choose(Term condition, Term a, Term b);
Term bitAnd(Term a, Term b);
Term bitOr(Term a, Term b);
Term bitXor(Term a, Term b);

Term notNegative(Term a);
Term isZero(Term a);
inline Term atMost(Term a, Term b) { return notNegative(b - a); }
inline Term less(Term a, Term b) { return notNegative(b - a - 1); }
inline Term equal(Term a, Term b) { return isZero(a - b); }
Term within(Term a, const Interval &range);
Term operator~(Term a);
Term operator&(Term a, Term b);
Term operator|(Term a, Term b);
inline Term implies(Term a, Term b) { return ~a | b; }

/// The factors of a product, or else the term alone.
SmallVector<Term, 4> getFactors(Term term);
/// The parts of a conjunction, or else the condition alone.
SmallVector<Term, 4> getConjuncts(Term condition);

} // namespace mlir::kernel

template <>
struct llvm::DenseMapInfo<mlir::kernel::Term> {
  using Term = mlir::kernel::Term;
  using Pointer = DenseMapInfo<const mlir::kernel::TermNode *>;
  static Term getEmptyKey() { return Pointer::getEmptyKey(); }
  static Term getTombstoneKey() { return Pointer::getTombstoneKey(); }
  static unsigned getHashValue(Term term) {
    return Pointer::getHashValue(term.get());
  }
  static bool isEqual(Term a, Term b) { return a == b; }
};

template <>
struct llvm::DenseMapInfo<mlir::kernel::Symbol> {
  using Symbol = mlir::kernel::Symbol;
  using Pointer = DenseMapInfo<mlir::Operation *>;
  static Symbol getEmptyKey() { return {.op = Pointer::getEmptyKey()}; }
  static Symbol getTombstoneKey() { return {.op = Pointer::getTombstoneKey()}; }
  static unsigned getHashValue(const Symbol &symbol) {
    return hash_value(symbol);
  }
  static bool isEqual(const Symbol &a, const Symbol &b) { return a == b; }
};

#endif // KERNEL_ANALYSIS_TERM_H
