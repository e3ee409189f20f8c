//===- TensorCores.cpp - The shapes and layouts of mma.sync and wgmma -----===//

#include "kernel/Hardware/TensorCores.h"

#include "kernel/Hardware/Architecture.h"

#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::kernel;

/// The instruction transposes only 16-bit elements, and whole lines of a panel.
bool OperandShape::isReadable(const SwizzledTile &swizzled,
                              int64_t lines) const {
  return isKMajor(swizzled) ||
         (elementBytes == 2 && swizzled.swizzleBytes <= elementBytes * lines);
}

LinearLayout
AccumulatorShape::getAccumulatorLayout(ArrayRef<uint32_t> warps) const {
  SmallVector<uint32_t> threads = {at(0, 2), at(0, 4), at(1, 0), at(2, 0),
                                   at(4, 0)};
  llvm::append_range(threads, warps);
  return {llvm::Log2_64(m * n), threads};
}

LinearLayout
AccumulatorShape::getFragmentLayout(const OperandShape &operand, bool isB,
                                    const LinearLayout &accumulator) const {
  int64_t packing = operand.getPacking();
  SmallVector<uint32_t> threads = {operand.at(0, packing),
                                   operand.at(0, 2 * packing), operand.at(1, 0),
                                   operand.at(2, 0), operand.at(4, 0)};
  for (uint32_t basis : accumulator.getWarps())
    threads.push_back(operand.at(isB ? basis % n : basis / n, 0));
  return {llvm::Log2_64(operand.outer * operand.inner), threads};
}

int64_t
AccumulatorShape::getWarpgroupColumns(const LinearLayout &accumulator) const {
  constexpr int64_t widest = 256, blockRegisters = 65536;
  int64_t threads = int64_t(1) << accumulator.getThreads().getInputBits();
  // A warp's columns end at the first bit that selects another warp, or a row.
  int64_t own = lowestOne(accumulator.getWarpBits() | n);
  // One instruction's accumulator must leave a thread half of its registers.
  return std::min({own, widest, blockRegisters / threads});
}

std::optional<Matrices> Matrices::match(ArrayRef<uint32_t> swizzle,
                                        int64_t elementBytes,
                                        const LinearLayout &layout) {
  // The bits that select within 16 bytes, and change nothing else.
  SmallVector<uint32_t, 4> line;
  for (uint32_t position : splitBits(widestVectorBytes / elementBytes - 1)) {
    const uint32_t *basis = llvm::find(swizzle, position);
    if (basis == swizzle.end() ||
        llvm::count_if(swizzle, [&](uint32_t b) { return b & position; }) != 1)
      return std::nullopt;
    line.push_back(1U << (basis - swizzle.begin()));
  }

  ArrayRef<uint32_t> lanes = layout.getLanes();
  uint32_t registers = layout.getRegisterBits();
  if (elementBytes > 4 || llvm::is_contained(lanes, 0U))
    return std::nullopt;
  ArrayRef<uint32_t> word = ArrayRef(line).drop_back(2);
  if (ArrayRef(line).take_back(2) == lanes.take_front(2) &&
      !(LinearMap(word).getReachedBits() & ~registers))
    return Matrices{false, SmallVector<uint32_t, 3>(word),
                    SmallVector<uint32_t, 3>(lanes.drop_front(2))};
  // Transposed, a register holds one element of each of two lines.
  uint32_t pair = lanes[0] / 2;
  if (elementBytes == 2 && ArrayRef(line) == lanes.drop_front(2) &&
      (pair & registers))
    return Matrices{true, {pair}, {pair, lanes[0], lanes[1]}};
  return std::nullopt;
}
