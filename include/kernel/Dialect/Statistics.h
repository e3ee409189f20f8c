//===- Statistics.h - Counting what happens in a compile ------------------===//
//
// Any pass may declare a counter and add to it:
//
//   constexpr Counter hoisted = {"hoisted-loads", "loads moved out of a loop"};
//   hoisted.add();
//
// `--kernel-statistics` prints the totals. LLVM's and MLIR's own statistics
// cannot be used: their layout depends on NDEBUG, on which we and their
// archives differ.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_DIALECT_STATISTICS_H
#define KERNEL_DIALECT_STATISTICS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace mlir::kernel {

/// A kind of event. It is a constant, which its address identifies.
struct Counter {
  StringLiteral name, meaning;
  /// Whether the event is that some work was cut short.
  bool isLimit = false;

  /// Counts in every `Statistics` that lives on this thread.
  void add(uint64_t amount = 1) const;
};

/// The events on this thread while it lives. A compile stays on one thread, so
/// concurrent compiles do not mix. These nest, as local variables do.
class Statistics {
public:
  Statistics();
  Statistics(const Statistics &) = delete;
  Statistics &operator=(const Statistics &) = delete;
  ~Statistics();

  uint64_t get(const Counter &counter) const { return counts.lookup(&counter); }
  /// The counters that were added to, in the order of their names.
  SmallVector<const Counter *> getCounters() const;
  /// One line for each of those.
  void print(raw_ostream &stream) const;

private:
  friend Counter;
  Statistics *outer;
  DenseMap<const Counter *, uint64_t> counts;
};

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_STATISTICS_H
