//===- Tableau.h - Bounds on linear forms, over the rationals -------------===//
//
// The simplex method with bounded variables: Dutertre and de Moura, "A fast
// linear-arithmetic solver for DPLL(T)", CAV 2006. Bounds stay outside the
// matrix, so its entries fit a word though the ranges of atoms do not. MLIR's
// simplex has a row for each bound, and spent most of its time on big numbers.
//
// Whatever overflows is forgotten. That can only make an empty system look
// feasible, which is the safe answer.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_PROVER_TABLEAU_H
#define KERNEL_LIB_PROVER_TABLEAU_H

#include "kernel/Analysis/TermWalks.h"

namespace mlir::kernel {

class Tableau {
public:
  /// Each atom starts with the bounds of its range.
  explicit Tableau(const TermSet &atoms);

  /// Adds `sum` >= 0, or `sum` == 0, for a sum of the atoms.
  void add(Term sum, bool isEquation);
  /// Whether that would make it empty. It leaves the bounds as they were.
  bool contradicts(Term sum, bool isEquation);
  bool isEmpty() const { return empty; }
  void markEmpty() { empty = true; }

private:
  using Wide = __int128;
  static constexpr int forgotten = -1;

  /// An atom, or a linear form of atoms.
  struct Unknown {
    std::optional<Wide> low, high;
    /// Its row if it is basic, or else its column.
    int place = forgotten;
    bool isBasic = false;
  };
  /// `denominator` times the unknown is `total`, the sum of `entries` times the
  /// values of the columns.
  struct Row {
    unsigned unknown;
    int64_t denominator;
    Wide total;
    SmallVector<int64_t, 0> entries;
  };
  struct Column {
    unsigned unknown;
    /// Within the bounds of its unknown.
    Wide value;
  };

  std::optional<unsigned> getUnknown(Term form);
  bool restrict(unsigned unknown, std::optional<Wide> low,
                std::optional<Wide> high);
  bool assign(Row &row, Wide denominator, ArrayRef<Wide> entries);
  void forget(size_t row);
  void move(unsigned column, Wide value);
  void pivot(size_t row, unsigned column, Wide value);
  bool isFeasible();
  bool tryTest(Term sum, bool isEquation, bool keeps);

  SmallVector<Unknown> unknowns;
  SmallVector<Row> rows;
  SmallVector<Column> columns;
  DenseMap<Term, unsigned> numbers;
  uint64_t work = 0;
  bool empty = false;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_PROVER_TABLEAU_H
