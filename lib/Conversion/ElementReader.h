//===- ElementReader.h - One element of a tile, chosen at run time --------===//
//
// Code that reports a fault loops over a thread's elements until it finds the
// one that failed. It computes that element's index anew, from the loop's
// counter, so that the code around it keeps no register for a report's sake:
//
//   index = splat(base) + broadcast(rows) * 64 + iota     `rows` is from memory
//
// becomes, for the counter n,
//
//   base + (the register of `rows` that n selects) * 64 + (n's element number)
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_CONVERSION_ELEMENTREADER_H
#define KERNEL_LIB_CONVERSION_ELEMENTREADER_H

#include "Lowering.h"

namespace mlir::kernel {

class ElementReader {
public:
  /// It reads tiles of `layout`. `elements` takes `counter`, an i32, to the
  /// bits of an element's number that select a register.
  ElementReader(const LinearLayout &layout, const LinearMap &elements,
                Value counter, Lowering &lowering)
      : layout(layout), elements(elements), counter(counter),
        lowering(lowering) {}

  Value read(Value tile) { return read(tile, elements); }
  /// Its row-major number, as an i32.
  Value getNumber() { return getNumber(layout, elements); }

private:
  using Sources = llvm::SmallSetVector<Value, 4>;

  /// The tiles whose registers are read to compute one element of `tile`.
  Sources findSources(Value tile, unsigned depth);
  /// `map` takes the counter to the register part of the element's number.
  Value read(Value tile, const LinearMap &map);
  Value compute(OpResult tile, const LinearMap &map);
  Value pick(Value tile, const LinearMap &map);
  Value getNumber(const LinearLayout &layout, const LinearMap &map);

  LinearLayout layout;
  LinearMap elements;
  Value counter;
  Lowering &lowering;
  DenseMap<Value, SmallVector<std::pair<LinearMap, Value>, 1>> known;
  DenseMap<Value, Sources> sources;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_CONVERSION_ELEMENTREADER_H
