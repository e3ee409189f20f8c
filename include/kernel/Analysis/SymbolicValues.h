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

/// Which run of a loop's body a value comes from. Null means the current trip
/// of every loop; `outer` says the same of the loops around `loop`.
struct Instance {
  enum class Trip {
    /// Some trip before the current one.
    Earlier,
    /// The state in which the loop ended.
    Final,
  };
  Operation *loop;
  Trip trip;
  const Instance *outer;

  auto operator<=>(const Instance &other) const = default;
};

class SymbolicValues {
public:
  struct Options {
    /// Whether a loop's counter is `start + step * trips` even where that hides
    /// its range.
    bool plainCounters = false;
  };

  /// `kernel` is in normal form. Its values must outlive their terms.
  SymbolicValues(FuncOp kernel, TermBuilder &terms, Options options);
  SymbolicValues(FuncOp kernel, TermBuilder &terms)
      : SymbolicValues(kernel, terms, Options()) {}

  /// An integer or `i1` value; `element` is ignored for a scalar.
  Term get(Value value, Term element = {}, const Instance *instance = nullptr);
  /// As `get`, but an `i1` is the integer 0 or -1.
  Term getInteger(Value value, Term element, const Instance *instance);
  /// True if `mask` is null.
  Term getMask(Value mask, Term element, const Instance *instance = nullptr);

  Term getExtent(Value buffer, unsigned dimension,
                 const Instance *instance = nullptr);
  Term getStride(Value buffer, unsigned dimension,
                 const Instance *instance = nullptr);
  /// The bytes from the start of its root to the start of `buffer`.
  Term getViewOffset(Value buffer, const Instance *instance = nullptr);
  /// The bytes from the start of its buffer's root to one element of an access.
  Term getByteOffset(AccessOp access, Term element,
                     const Instance *instance = nullptr);

  /// The trips that `loop` has completed.
  Term getTrips(Operation *loop, const Instance *instance);
  /// The counter of `loop` as a mathematical integer, after `trips` trips.
  Term getCounter(scf::ForOp loop, Term trips, const Instance *instance);
  /// The condition under which `loop` runs a trip with that counter.
  Term getContinuation(scf::ForOp loop, Term counter, const Instance *instance);
  bool runsAtLeastOnce(scf::ForOp loop);

  /// A variable for `bits` bits of a number, from bit `low` up. Digits of
  /// different `group`s are independent. Its marks are those bits.
  Term getDigit(unsigned low, unsigned bits, unsigned group = 0);
  /// Any element of a tile of `type`, with one digit for each dimension.
  Term getAnyElement(Type type, unsigned group = 0);
  /// The image of an element's number under a map that moves or drops bits.
  Term mapElement(Term element, const LinearMap &map);

  const Instance *getInstance(Operation *loop, Instance::Trip trip,
                              const Instance *outer);
  TermBuilder &getTerms() { return terms; }
  FuncOp getKernel() { return kernel; }

private:
  struct Request {
    Value value;
    Term element;
    const Instance *instance;
  };
  using Key = std::tuple<Value, Term, const Instance *>;

  void learnLaunchRanges();
  Term getLaunchValue(const Symbol &symbol, const Interval &range);
  Term evaluate(const Request &request);
  Term compute(const Request &request);
  Term computeArgument(const Request &request);
  Term computeCarried(const Request &request);
  Term computeConstant(const Request &request);
  Term computeCollective(const Request &request);
  Term getLoopBound(scf::ForOp loop, Value bound, const Instance *instance);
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
  std::set<Instance> instances;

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
