//===- Evaluator.h - The value of a term in a concrete run ----------------===//
//
// Most variables stand for something that the interpreter holds. The rest are
// hidden: the term of a maximum is "the input at some position p", and no op
// computes p. Each is worked out from its op's concrete inputs, by what its
// symbol says it is. A symbol thus has one value wherever it occurs, and a rule
// that uses it for something else gives a term that comes out wrong.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_AUDIT_EVALUATOR_H
#define KERNEL_LIB_AUDIT_EVALUATOR_H

#include "Findings.h"
#include "kernel/Analysis/SymbolicValues.h"

namespace mlir::kernel::audit {

struct Evaluation {
  Int value;
  /// Whether it rests on a value that this pass through the code has not made,
  /// such as one in a branch that was not taken.
  bool isArbitrary = false;
};

/// The signed value of an element, or 0 or 1 if `term` is a condition.
Int readAs(Term term, const APInt &element);

/// Holds each part of the terms that it evaluates to its range, its divisor and
/// its limit.
class Evaluator {
public:
  Evaluator(SymbolicValues &values, const Interpreter &run, Findings &findings)
      : values(values), run(run), findings(findings) {}

  /// Must be called whenever the interpreter has moved on. Findings are then at
  /// `location`.
  void moveTo(Location location);
  /// The number whose bits the digits of terms stand for.
  void setElement(uint32_t number);
  /// Gives a variable that stands for nothing its value, for this element.
  void set(Term variable, const Int &value);

  Evaluation evaluate(Term term);
  /// Adds a finding, with notes that print `term` and its variables' values.
  void report(Belief belief, std::string claim, std::string truth, Term term);

private:
  struct Entry {
    Evaluation evaluation;
    uint64_t epoch = 0;
  };
  /// The inputs along the axis, for one line of one run of a collective.
  struct Line {
    uint64_t time = 0;
    /// `sums[i]` is the exact sum of the first i inputs.
    SmallVector<Int, 0> inputs, sums;
    int64_t least = 0, greatest = 0;
  };

  /// Null if `term` has not been evaluated.
  const Evaluation *find(Term term) const;
  void remember(Term term, const Evaluation &evaluation);
  Evaluation compute(Term term);
  Evaluation read(Term variable);
  Evaluation readData(Term variable);
  void checkClaims(Term term, const Evaluation &evaluation);

  /// Nothing if the quantity means nothing for this element.
  std::optional<Int> findHidden(OpResult result, Symbol::Quantity quantity,
                                int64_t at);
  const Line &getLine(OpResult result, int64_t first, int64_t pitch,
                      int64_t length);

  SymbolicValues &values;
  const Interpreter &run;
  Findings &findings;
  std::optional<Location> location;
  uint32_t element = 0;

  /// By the terms' ids. Those without digits outlast a change of element.
  std::vector<Entry> known;
  uint64_t epoch = 0, scalarEpoch = 0;
  DenseMap<std::pair<Value, int64_t>, Line> lines;
};

} // namespace mlir::kernel::audit

#endif // KERNEL_LIB_AUDIT_EVALUATOR_H
