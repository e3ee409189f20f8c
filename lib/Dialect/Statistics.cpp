//===- Statistics.cpp - Counting what happens in a compile ----------------===//

#include "kernel/Dialect/Statistics.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;

static thread_local Statistics *innermost = nullptr;

void Counter::add(uint64_t amount) const {
  for (Statistics *scope = innermost; scope; scope = scope->outer)
    scope->counts[this] += amount;
}

Statistics::Statistics() : outer(std::exchange(innermost, this)) {}

Statistics::~Statistics() {
  assert(innermost == this && "statistics must nest");
  innermost = outer;
}

SmallVector<const Counter *> Statistics::getCounters() const {
  SmallVector<const Counter *> counters(llvm::make_first_range(counts));
  llvm::sort(counters, [](const Counter *a, const Counter *b) {
    return a->name < b->name;
  });
  return counters;
}

void Statistics::print(raw_ostream &stream) const {
  for (const Counter *counter : getCounters())
    stream << llvm::formatv("{0,8} {1,-24} {2}\n", get(*counter), counter->name,
                            counter->meaning);
}
