//===- Bounds.h - The parts of the bounds check ---------------------------===//

#ifndef KERNEL_LIB_CHECKS_BOUNDS_H
#define KERNEL_LIB_CHECKS_BOUNDS_H

#include "kernel/Dialect/TileBuilder.h"
#include "kernel/Prover/Prover.h"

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

/// The condition under which the selects that use `load` keep an element of it;
/// true if it has any other use.
Term getUseCondition(LoadOp load, const Point &point, SymbolicValues &values);
/// The selects that `getUseCondition` looks at.
SmallVector<arith::SelectOp> getHidingSelects(LoadOp load);
/// Adds that condition to the load's mask, as far as it can be computed there.
void predicateLoad(LoadOp load);

/// Whether the obligation, which fails, is a load's and would hold if the
/// selects that hide the load were its mask.
bool isSpeculative(const Obligation &obligation, Prover &prover);

/// Reports an obligation that fails, with a witness and a remedy.
void reportUnproved(const Obligation &obligation, Proof proof,
                    bool isSpeculative, Prover &prover);
/// Warns if a select seems meant to keep a guarded load in bounds.
void warnOfSelect(const Obligation &obligation, Prover &prover);

/// Masks off, and reports, the elements of `access` whose index in one of
/// `dimensions` is out of bounds or has overflowed. The values that `values`
/// has seen stay alive.
void insertGuards(AccessOp access, ArrayRef<unsigned> dimensions,
                  SymbolicValues &values);
/// A scalar that implies every element of the tile `condition`; null if none is
/// found.
Value testWholeTile(Value condition, TileBuilder &builder,
                    SymbolicValues &values);

/// Makes unsigned those remainders of indices whose operands an optimistic
/// launch check keeps from being negative.
void assumeSigns(FuncOp kernel);

/// Adds a require for a condition on launch values at the start of the kernel.
class LaunchCheckWriter {
public:
  explicit LaunchCheckWriter(FuncOp kernel);
  void write(Term condition, Location location, StringRef message,
             bool optimistic);

private:
  Value emit(Term term);
  Value emitOperation(Term term, ArrayRef<Value> operands);
  Value emitVariable(const Symbol &symbol);
  Value emitConstant(const Int &value);

  TileBuilder builder;
  DenseMap<Term, Value> emitted;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_CHECKS_BOUNDS_H
