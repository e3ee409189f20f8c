//===- Coverage.h - Which positions of a shared buffer a write reaches ----===//
//
// "Some element of some iteration wrote position p" has an existential in it,
// which the solver cannot take under a negation. But most writes can be
// inverted: if the position is 1024 * iteration + lane, then the only candidate
// is iteration = p / 1024 and lane = p % 1024, and the question is whether that
// element was enabled.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_CHECKS_COVERAGE_H
#define KERNEL_LIB_CHECKS_COVERAGE_H

#include "kernel/Prover/Prover.h"

namespace mlir::kernel {

/// Conditions on a position: the first implies that it is written, and the
/// second follows from that.
struct Coverage {
  Term surely, possibly;
};

/// Positions in one shared buffer, in units of its narrowest access.
class Positions {
public:
  Positions(Prover &prover, LocalAllocOp buffer, int64_t unit);

  /// Any one position; coverages are conditions on it.
  Term getAny() const { return any; }
  /// A position that the element `point` of `access` touches.
  Term getTouched(AccessOp access, const Point &point, unsigned group);

  /// What `write` reaches in all the iterations of `loop`, or in one run if
  /// that is null. With `earlier`, only the iterations of `loop` before the
  /// current one count.
  Coverage getCoverage(AccessOp write, Operation *loop, bool earlier);

private:
  Coverage compute(AccessOp write, Operation *loop, bool earlier);

  Prover &prover;
  int64_t unit;
  Term any;
  DenseMap<std::tuple<Operation *, Operation *, unsigned>, Coverage> known;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_CHECKS_COVERAGE_H
