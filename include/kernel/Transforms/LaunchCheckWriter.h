//===- LaunchCheckWriter.h - Writing a term as a require ------------------===//

#ifndef KERNEL_TRANSFORMS_LAUNCHCHECKWRITER_H
#define KERNEL_TRANSFORMS_LAUNCHCHECKWRITER_H

#include "kernel/Analysis/Term.h"
#include "kernel/Dialect/TileBuilder.h"

namespace mlir::kernel {

/// Adds a require for a condition on launch values at the start of the kernel.
class LaunchCheckWriter {
public:
  explicit LaunchCheckWriter(FuncOp kernel);
  RequireOp write(Term condition, Location location, StringRef message,
                  bool optimistic);
  /// The arithmetic alone.
  Value emit(Term term);

private:
  Value emitOperation(Term term, ArrayRef<Value> operands);
  Value emitVariable(const Symbol &symbol);
  Value emitConstant(const Int &value);

  TileBuilder builder;
  DenseMap<Term, Value> emitted;
};

} // namespace mlir::kernel

#endif // KERNEL_TRANSFORMS_LAUNCHCHECKWRITER_H
