//===- Producer.h - A loop's addresses, some iterations ahead -------------===//
//
// The producer is a second copy of the arithmetic that a loop's loads need,
// with counters and carried values of its own. Its state is whether its
// iteration runs, and those values. Two iterations ahead of
//
//   for i in 0..n carrying p = 0 { load x[p]; p += stride }
//
// it is:
//
//   s = (runs: 0 < n, i: 0, p: 0)                                  `start`
//   twice: fill x[s.p] if s.runs; s = next(s)                      `advance`
//   for i in 0..n carrying p = 0, s { ...; fill x[s.p] if s.runs; s = next(s) }
//
// where next(s) = (s.runs and n - s.i > 1, s.i + 1, s.p + stride). Arithmetic
// is total, so the state may run on past the end. Only the fill must not.
//
// It may span a loop around as well: where the inner loop would end, next(s)
// moves on to the first inner iteration of the next outer one. The loops
// themselves stay nested, so a persistent kernel loads its next tile under the
// epilogue while the epilogue stays outside the hot loop.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_SCHEDULE_PRODUCER_H
#define KERNEL_SCHEDULE_PRODUCER_H

#include "kernel/Dialect/TileBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::kernel {

/// What some values need of the body of one loop.
struct Slice {
  explicit Slice(scf::ForOp loop) : loop(loop) {}

  /// Returns why `value` cannot be computed early, or nothing.
  StringRef add(Value value);
  /// Adds to `mapping` a copy of `value`, and of what it needs of the body.
  Value copy(Value value, IRMapping &mapping, OpBuilder &builder);

  scf::ForOp loop;
  /// The counter, and then the carried values that are needed.
  SetVector<Value> arguments;
  /// What is needed from before the loop.
  SetVector<Value> inputs;

private:
  DenseSet<Operation *> ops;
};

class Producer {
public:
  /// Starts one iteration's copies. The mapping gives that iteration's values,
  /// and the `i1` whether the iteration will run.
  using Issue = function_ref<void(TileBuilder &, IRMapping &, Value)>;

  /// `needed` must all be computable early.
  Producer(scf::ForOp loop, ArrayRef<Value> needed);

  /// Makes it span the loop around too, or returns why it cannot.
  StringRef spanOuterLoop();
  scf::ForOp getOutermostLoop() { return outer ? outer->loop : inner.loop; }

  /// Issues `ahead` iterations before the loops, and one more at the end of
  /// each iteration. The loop ops are replaced; their bodies stay.
  void emit(int64_t ahead, Issue issue);

private:
  /// Whether the iteration runs, then a value for each of `tracked`.
  using State = SmallVector<Value>;

  IRMapping bind(const State &state);
  State read(Value runs, const IRMapping &mapping);
  void enterInner(IRMapping &mapping, TileBuilder &builder);
  State start(TileBuilder &builder);
  State advance(const State &state, TileBuilder &builder, Issue issue);

  SmallVector<Value> needed;
  Slice inner;
  std::optional<Slice> outer;
  /// The loops' arguments, and what the outer iteration computes for the inner.
  SetVector<Value> tracked;
};

} // namespace mlir::kernel

#endif // KERNEL_SCHEDULE_PRODUCER_H
