//===- Facts.h - What holds where an op runs ------------------------------===//

#ifndef KERNEL_PROVER_FACTS_H
#define KERNEL_PROVER_FACTS_H

#include "kernel/Analysis/SymbolicValues.h"

namespace mlir::kernel {

/// One element of one run of an op.
struct Point {
  Operation *op;
  /// The element's number in a tile of `elements`; null for a scalar.
  Term element = {};
  int64_t elements = 1;
  const LoopIteration *iteration = nullptr;
};

class Facts {
public:
  explicit Facts(SymbolicValues &values);

  /// That the branches and loops around `op` let it run.
  Term getPathCondition(Operation *op,
                        const LoopIteration *iteration = nullptr);

  /// `question`, the path conditions of `points`, and those requires,
  /// dominating asserts and exits of loops that bear on them.
  Term addFacts(Term question, ArrayRef<Point> points);

  /// Whether `first` begins before `second` in the text.
  bool precedes(Operation *first, Operation *second) const {
    return order.at(first) < order.at(second);
  }

private:
  /// Why a `while` loop ended, if `iteration` is its final state.
  Term getExitCondition(const LoopIteration *iteration);
  void addExits(Term variable, const Point &point,
                SmallVectorImpl<Term> &facts);
  void addAsserts(Term variable, const Point &point,
                  SmallVectorImpl<Term> &facts);
  void addAssert(AssertOp assertion, Term element, int64_t elements,
                 const Point &point, SmallVectorImpl<Term> &facts);

  SymbolicValues &values;
  DenseMap<Operation *, int64_t> order;
  /// By the variables that they mention, in the order of the text. A question
  /// looks only at the nearest few, so its cost does not grow with the kernel.
  DenseMap<Symbol, SmallVector<AssertOp>> asserts;
  DenseMap<Symbol, SmallVector<scf::WhileOp, 1>> exits;
  DenseMap<Symbol, SmallVector<Term>> requirements;
};

} // namespace mlir::kernel

#endif // KERNEL_PROVER_FACTS_H
