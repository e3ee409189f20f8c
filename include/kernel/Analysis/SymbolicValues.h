//===- SymbolicValues.h - The term of each integer value ------------------===//
//
// This is the one place that says what the dialect's integer ops mean. A tile
// is asked about one element at a time, named by a term for its row-major
// number: if %i is an iota and %x = addi %i, splat(%n), then element e of %x is
// wrap(e + n, 32). An `i1` is a condition; other integers are signed.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_ANALYSIS_SYMBOLICVALUES_H
#define KERNEL_ANALYSIS_SYMBOLICVALUES_H

#include "kernel/Analysis/Term.h"
#include "kernel/Dialect/KernelOps.h"

#include <set>

namespace mlir::kernel {

/// Which iteration of a loop a value comes from. Null means the current one of
/// every loop; `outer` says the same of the loops around `loop`.
struct LoopIteration {
  enum class When {
    /// Some iteration before the current one.
    Earlier,
    /// The state in which the loop ended.
    Final,
  };
  Operation *loop;
  When when;
  const LoopIteration *outer;

  auto operator<=>(const LoopIteration &other) const = default;
};

class SymbolicValues {
public:
  struct Options {
    /// Whether a loop's counter is `start + step * iterations` even where that
    /// hides its range.
    bool plainCounters = false;
  };

  /// `kernel` is in normal form. Its values must outlive their terms.
  SymbolicValues(FuncOp kernel, TermBuilder &terms, Options options);
  SymbolicValues(FuncOp kernel, TermBuilder &terms)
      : SymbolicValues(kernel, terms, Options()) {}

  /// An integer or `i1` value; `element` is ignored for a scalar.
  Term get(Value value, Term element = {},
           const LoopIteration *iteration = nullptr);
  /// As `get`, but an `i1` is the integer 0 or -1.
  Term getInteger(Value value, Term element, const LoopIteration *iteration);
  /// True if `mask` is null.
  Term getMask(Value mask, Term element,
               const LoopIteration *iteration = nullptr);

  Term getExtent(Value buffer, unsigned dimension,
                 const LoopIteration *iteration = nullptr);
  Term getStride(Value buffer, unsigned dimension,
                 const LoopIteration *iteration = nullptr);
  /// The bytes from the start of its root to the start of `buffer`.
  Term getViewOffset(Value buffer, const LoopIteration *iteration = nullptr);
  /// The bytes from the start of its buffer's root to one element of an access.
  Term getByteOffset(AccessOp access, Term element,
                     const LoopIteration *iteration = nullptr);

  /// The iterations that `loop` has completed.
  Term getIterationCount(Operation *loop, const LoopIteration *iteration);
  /// The counter of `loop` as a mathematical integer, after that many
  /// iterations.
  Term getCounter(scf::ForOp loop, Term iterations,
                  const LoopIteration *iteration);
  /// The condition under which `loop` runs an iteration with that counter.
  Term getContinuation(scf::ForOp loop, Term counter,
                       const LoopIteration *iteration);
  bool runsAtLeastOnce(scf::ForOp loop);

  /// A variable for `bits` bits of a number, from bit `low` up. Digits of
  /// different `group`s are independent. Its `elementBits` are those bits.
  Term getDigit(unsigned low, unsigned bits, unsigned group = 0);
  /// Any element of a tile of `type`, with one digit for each dimension.
  Term getAnyElement(Type type, unsigned group = 0);
  /// The image of an element's number under a map that moves or drops bits.
  Term mapElement(Term element, const LinearMap &map);

  const LoopIteration *getLoopIteration(Operation *loop,
                                        LoopIteration::When when,
                                        const LoopIteration *outer);
  TermBuilder &getTerms() { return terms; }
  FuncOp getKernel() { return kernel; }

private:
  struct Request {
    Value value;
    Term element;
    const LoopIteration *iteration;
  };
  using Key = std::tuple<Value, Term, const LoopIteration *>;

  void learnLaunchRanges();
  Term getLaunchValue(const Symbol &symbol, const Interval &range);
  Term evaluate(const Request &request);
  Term compute(const Request &request);
  Term computeArgument(const Request &request);
  Term computeCarried(const Request &request);
  Term computeConstant(const Request &request);
  Term computeCollective(const Request &request);
  Term getLoopBound(scf::ForOp loop, Value bound,
                    const LoopIteration *iteration);
  Int getCarriedDivisor(const Request &request);
  /// A number of which only the range and a divisor are known.
  Term getUnknown(const Request &request, const Interval &range,
                  const Int &divisor = Int(1),
                  Symbol::Quantity quantity = Symbol::Quantity::Value);
  Term getUnknown(const Request &request);

  FuncOp kernel;
  TermBuilder &terms;
  Options options;
  DenseMap<Key, Term> known;
  std::set<LoopIteration> loopIterations;

  /// What unconditional requires say of single launch values.
  struct Refinement {
    Interval range;
    Int divisor;
  };
  DenseMap<Symbol, Refinement> refinements;

  /// Recursion that gets too deep is abandoned, and starts again once `missing`
  /// is known.
  unsigned depth = 0;
  std::optional<Request> missing;
};

/// The result of an elementwise op on the terms of its operands, in which an
/// `i1` is a condition; null if nothing is known of it. `unknown` makes a
/// variable.
Term computeElementwise(OpResult result, ArrayRef<Term> operands,
                        function_ref<Term(const Interval &)> unknown);

/// The unsigned reading of a signed integer of `bits` bits.
Term asUnsigned(Term value, unsigned bits);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_SYMBOLICVALUES_H
