//===- Swizzle.cpp - Scratch without bank conflicts -----------------------===//
//
// The bits of a position are, from the lowest: those inside one vector, those
// that choose among the 128 bytes that the banks serve at once, and those that
// choose the row of 128 bytes. Two lanes conflict when their elements differ
// only in row bits. So each row bit is given a direction that lies in neither
// side's lanes: an element bit that neither uses, or else the XOR of one that
// only the store uses with one that only the load uses. For a 32 x 32 transpose
// of words, row bit k is column bit k XOR row bit k, the familiar diagonal.
//
//===----------------------------------------------------------------------===//

#include "kernel/Layout/Swizzle.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;

LinearMap mlir::kernel::chooseSwizzle(const LinearLayout &stored,
                                      const LinearLayout &loaded,
                                      unsigned elementBytes) {
  unsigned tileBits = stored.getTileBits();
  unsigned elementShift = llvm::Log2_32(elementBytes);
  SmallVector<uint32_t> directions(
      splitBits(stored.getRegisterBits() & loaded.getRegisterBits()));
  directions.resize(std::min<size_t>(directions.size(), 4 - elementShift));
  uint32_t vector = LinearMap(directions).getReachedBits();
  unsigned vectorShift = elementShift + directions.size();

  // The hardware serves 32, 16 or 8 lanes at a time for 4, 8 or 16 bytes.
  unsigned together = 7 - std::max(vectorShift, 2U);
  uint32_t store =
      LinearMap(stored.getLanes().take_front(together)).getReachedBits();
  uint32_t load =
      LinearMap(loaded.getLanes().take_front(together)).getReachedBits();
  uint32_t all = lowOnes(tileBits);
  SmallVector<uint32_t> safe(splitBits(all & ~vector & ~store & ~load));
  for (auto [a, b] :
       llvm::zip(splitBits(store & ~load), splitBits(load & ~store)))
    safe.push_back(a ^ b);

  // Position bits inside one word choose no bank, so like row bits they take
  // safe directions.
  unsigned freeBits = tileBits - directions.size();
  unsigned wordBits = vectorShift < 2 ? 2 - vectorShift : 0;
  unsigned bankBits = std::min(together, freeBits);
  safe.resize(freeBits - bankBits);
  SmallVector<uint32_t> spanned = directions;
  llvm::append_range(spanned, safe);
  SmallVector<uint32_t> banks;
  for (uint32_t bit : splitBits(all)) {
    if (LinearMap(spanned).solve(bit))
      continue;
    spanned.push_back(bit);
    banks.push_back(bit);
  }
  ArrayRef<uint32_t> inWord = ArrayRef(safe).take_front(wordBits);
  llvm::append_range(directions, inWord);
  llvm::append_range(directions, banks);
  llvm::append_range(directions, ArrayRef(safe).drop_front(inWord.size()));
  return LinearMap(directions)
      .invert(tileBits)
      .value_or(LinearMap::identity(tileBits));
}

LinearLayout mlir::kernel::gatherFragments(const LinearLayout &layout,
                                           const LinearLayout &other,
                                           unsigned elementBytes) {
  uint32_t packing = 4 / elementBytes, line = 16 / elementBytes - 1;
  ArrayRef<uint32_t> lanes = layout.getLanes();
  if (!packing || lanes[0] != packing || lanes[1] != 2 * packing ||
      layout.getCopyBits() || (~layout.getRegisterBits() & (packing - 1)) ||
      (~other.getRegisterBits() & line))
    return layout;
  SmallVector<uint32_t> threads(lanes.drop_front(2));
  threads.resize(laneBits, 0);
  llvm::append_range(threads, layout.getWarps());
  return {layout.getTileBits(), threads};
}
