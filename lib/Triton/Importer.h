//===- Importer.h - Writing a kernel from a flattened tt.func -------------===//
//
// Each value of Triton's has parts in the kernel. A number, a pointer or a
// tensor of either has one. A block pointer or a descriptor has a `Window`'s,
// so loops and branches carry it as plain scalars.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_TRITON_IMPORTER_H
#define KERNEL_LIB_TRITON_IMPORTER_H

#include "Options.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Triton/TritonOps.h"

namespace mlir::kernel {

class Importer : public CompositeBuilder {
public:
  Importer(tt::FuncOp function, const TritonOptions &options);

  Type convert(Type type);
  SmallVector<Type> getPartTypes(TypeRange types);

  /// The one part of `value`. Null gives null.
  Value get(Value value);
  SmallVector<Value> getParts(ValueRange values);
  /// The kernel's argument for a pointer or a descriptor argument.
  Value getBuffer(Value argument) {
    return kernel.getArgument(cast<BlockArgument>(argument).getArgNumber());
  }
  /// Hands `parts` out among `values`.
  void define(ValueRange values, ValueRange parts);
  /// Defines the results of the op that is being imported.
  LogicalResult give(ValueRange parts);

  /// Imports all of `block` but its terminator, at the insertion point.
  LogicalResult importOps(Block &block);

  /// The arguments that pointers, or the integers that are their addresses,
  /// may be made from, in order.
  SmallVector<Value> findSources(Value value);
  /// Pointers, or a window, of `type` for a value that is never used.
  FailureOr<SmallVector<Value>> makePlaceholder(Type type, Value like);

  Value castPointers(Value pointers, Type pointee);

  /// "Triton's `what` is not supported".
  InFlightDiagnostic refuse(const Twine &what);
  /// What `word`, a value of the current op's attribute `name`, stands for.
  template <typename T>
  FailureOr<T> lookUp(StringRef name, StringRef word,
                      std::initializer_list<std::pair<StringRef, T>> table) {
    for (const auto &[spelling, meaning] : table)
      if (word == spelling)
        return meaning;
    return refuse("'" + name + " = " + word + "'");
  }

  const TritonOptions &options;
  tt::FuncOp function;
  FuncOp kernel;
  /// The type of the extents and the origin of every block pointer.
  Type coordinateType;
  /// The buffer of each descriptor that has one: see ImportBoxes.cpp.
  DenseMap<Value, Value> views;
  /// Inside a `tt.map_elementwise`, the tile whose shape each scalar takes.
  Type mapped;

private:
  LogicalResult importOp(Operation *op);

  DenseMap<Value, SmallVector<Value, 1>> parts;
  RegionBranchInverseSuccessorMapping incoming;
  Operation *current = nullptr;
};

/// Each gives nothing for an op of another family.
using Imported = std::optional<LogicalResult>;
Imported importAccess(Operation *op, Importer &importer);
Imported importArithmetic(Operation *op, Importer &importer);
Imported importBox(Operation *op, Importer &importer);
Imported importControl(Operation *op, Importer &importer);
Imported importTile(Operation *op, Importer &importer);
LogicalResult importLibdeviceCall(tt::ExternOp call, Importer &importer);

/// Gives a float op the flags under which it compiles as in Triton.
void setFloatFlags(Operation *op, const TritonOptions &options);

LogicalResult refusePointerTable(Location location);

/// Pointers, and which of them are enabled; all are if the mask is null.
struct Target {
  Value pointers, mask;
};

/// The elements of a block pointer's box, masked along the `checked` axes.
FailureOr<Target> expandBlockPointer(Value pointer, ArrayRef<int32_t> checked,
                                     Importer &importer);
/// Whether a `padding` attribute asks for NaN.
FailureOr<bool> padsWithNaN(std::optional<uint32_t> padding, Type element,
                            Importer &importer);
/// A pointer to the first element of an argument.
Value getBasePointer(Value argument, Importer &importer);
/// Defines a descriptor that is an argument, from those that follow it.
LogicalResult importHostDescriptor(BlockArgument descriptor,
                                   Importer &importer);

/// These write guarded accesses.
LoadOp buildLoad(const Target &target, Value other, Importer &importer);
StoreOp buildStore(const Target &target, Value value, Importer &importer);
AtomicOp buildAtomic(AtomicKind kind, const Target &target, Value value,
                     Ordering ordering, Scope scope, Importer &importer);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRITON_IMPORTER_H
