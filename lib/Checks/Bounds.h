//===- Bounds.h - The parts of the bounds check ---------------------------===//

#ifndef KERNEL_LIB_CHECKS_BOUNDS_H
#define KERNEL_LIB_CHECKS_BOUNDS_H

#include "LoadUses.h"
#include "kernel/Dialect/TileBuilder.h"
#include "kernel/Prover/Prover.h"
#include "kernel/Transforms/LaunchCheckWriter.h"

namespace mlir::kernel {

/// That one index of an access is inside its dimension, for any one element.
struct Obligation {
  Obligation(AccessOp access, unsigned dimension, Prover &prover);

  Term getGoal() const { return notNegative(index) & less(index, extent); }

  AccessOp access;
  unsigned dimension;
  Point point;
  Term mask, index, extent;
};

/// The condition under which the obligation's element is used; true unless it
/// is a load's.
Term getUseCondition(const Obligation &obligation, Prover &prover, Reach reach);

/// Whether the obligation, which fails, is a load's and would hold if the
/// selects that hide the load were its mask.
bool isSpeculative(const Obligation &obligation, Prover &prover, Reach reach);

/// Whether to warn that selects stand in for the mask of a load.
enum class Suspicion {
  None,
  /// The tensor may well be large enough; only if no launch check says so.
  IfGuarded,
  Always,
};
/// For a load that is not proved, and whose elements are `used` only sometimes.
Suspicion suspectSelects(const Obligation &obligation, Term used,
                         Prover &prover);

/// Reports the obligations that fail, with one error for each cause.
class Refusals {
public:
  /// Gives the first of a cause a witness and a remedy, and the others a note.
  void add(const Obligation &obligation, Proof proof, bool isSpeculative,
           Prover &prover);
  /// Emits the errors, in order.
  void flush();

private:
  struct Cause {
    /// Null if other accesses cannot share it.
    Term index;
    SmallVector<Location> places;
    InFlightDiagnostic error;
  };
  std::deque<Cause> causes;
};
void warnOfSelects(const Obligation &obligation);

struct GuardRequest {
  SmallVector<unsigned> dimensions;
  /// How far to look for the selects that a fault names, if at all.
  std::optional<Reach> selects;
  /// That the branches and loops around the access let it run.
  Term reached;
};

/// Makes an optimistic launch check of a condition, with a message, and returns
/// whether it has. The condition may be null.
using Assume = function_ref<bool(Term, const std::string &)>;

/// Masks off, and reports, the elements of `access` whose index in one of the
/// dimensions is out of bounds or has overflowed. The values that `values` has
/// seen stay alive.
void insertGuards(AccessOp access, const GuardRequest &request,
                  SymbolicValues &values, Assume assume);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CHECKS_BOUNDS_H
