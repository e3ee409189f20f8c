//===- LinearLayout.cpp - Which thread holds each element -----------------===//

#include "kernel/Layout/LinearLayout.h"

#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::kernel;

uint32_t mlir::kernel::getDimensionBits(ArrayRef<int64_t> shape,
                                        unsigned dimension) {
  return (shape[dimension] - 1) *
         llvm::product_of(shape.drop_front(dimension + 1));
}

LinearLayout::LinearLayout(unsigned tileBits, ArrayRef<uint32_t> threads)
    : tileBits(tileBits), threads(threads) {
  uint32_t all = lowOnes(tileBits);
  registers = LinearMap(splitBits(all & ~this->threads.getReachedBits()));
}

LinearLayout LinearLayout::distribute(ArrayRef<uint32_t> order, uint32_t vector,
                                      unsigned warpBits) {
  SmallVector<uint32_t> threads;
  for (uint32_t bit : order)
    if (!(bit & vector))
      threads.push_back(bit);
  threads.resize(laneBits + warpBits, 0);
  return {unsigned(order.size()), threads};
}

uint32_t LinearLayout::getLaneBits() const {
  return LinearMap(getLanes()).getReachedBits();
}

uint32_t LinearLayout::getWarpBits() const {
  return LinearMap(getWarps()).getReachedBits();
}

/// The input bits of `map` whose one-bit bases occur in `element`.
static unsigned gatherBits(const LinearMap &map, uint32_t element) {
  unsigned input = 0;
  for (auto [bit, basis] : llvm::enumerate(map.getBases()))
    if (element & basis)
      input |= 1U << bit;
  return input;
}

unsigned LinearLayout::findRegister(uint32_t element) const {
  return gatherBits(registers, element);
}

unsigned LinearLayout::findThread(uint32_t element) const {
  return gatherBits(threads, element);
}

LinearLayout LinearLayout::project(const LinearMap &map,
                                   unsigned newBits) const {
  return {newBits, threads.then(map).getBases()};
}

LinearLayout LinearLayout::extend(const LinearMap &map, uint32_t vector) const {
  SmallVector<uint32_t> spare(splitBits(map.getIgnoredBits() & ~vector));
  llvm::append_range(spare, splitBits(map.getIgnoredBits() & vector));
  ArrayRef<uint32_t> unused = spare;
  SmallVector<uint32_t> bases;
  for (uint32_t basis : threads.getBases()) {
    if (basis || unused.empty())
      bases.push_back(gatherBits(map, basis));
    else
      bases.push_back(unused.consume_front());
  }
  return {map.getInputBits(), bases};
}

bool LinearLayout::coversWarpsOf(const LinearLayout &other) const {
  for (auto [mine, theirs] : llvm::zip(getWarps(), other.getWarps()))
    if (mine && mine != theirs)
      return false;
  return true;
}
