//===- LayoutCosts.cpp - What a layout makes each kind of op cost ---------===//

#include "LayoutCosts.h"

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Combiners.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/VectorAtomics.h"
#include "kernel/Hardware/TensorCores.h"
#include "kernel/Layout/Swizzle.h"

#include "llvm/Support/FormatVariadic.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;

constexpr Cost issueCost = 2, shuffleCost = 3, barrierCost = 30;
/// With the arithmetic of a 64-bit address and a predicate; and a round trip.
constexpr Cost globalIssueCost = 5, atomicIssueCost = 12;

AccessCosts::AccessCosts(AccessOp access, SymbolicValues &values,
                         unsigned warpBits)
    : access(access), pattern(access, values), warpBits(warpBits),
      tileBits(llvm::Log2_64(getElementCount(access.getPointer().getType()))),
      elementBytes(
          getElementBytes(getBufferElement(getBuffer(access).getType()))),
      demand(access.getVector()),
      isShared(isa<SharedType>(getBuffer(access).getType())) {
  if (auto shared = dyn_cast<SharedType>(getBuffer(access).getType());
      shared && !shared.getSwizzle().empty())
    swizzle.emplace(shared.getSwizzle());
}

LogicalResult AccessCosts::checkDemand() const {
  uint64_t widest = uint64_t(1) << pattern.getVectorBits().size();
  if (demand.value_or(1) <= widest)
    return success();
  AccessOp op = access;
  uint64_t wanted = demand.value_or(1);
  InFlightDiagnostic error = report(
      op.getLoc(), Tag::MisalignedVector,
      llvm::formatv(
          "{0} demands {1} elements per instruction, but '{2}' is proved "
          "to allow only {3}",
          getAccessNoun(op), wanted, getBufferName(getBuffer(op)), widest));
  Diagnostic &reason = error.attachNote(op.getLoc());
  if (getWidestBytes(op) == elementBytes)
    reason << "this atomic updates one element at a time";
  else if (wanted > uint64_t(getWidestBytes(op) / elementBytes))
    reason << "an instruction moves at most " << getWidestBytes(op) << " bytes";
  else if (llvm::none_of(splitBits(lowOnes(tileBits)), [&](uint32_t bit) {
             return pattern.getStep(bit) == pattern.getAlignment();
           }))
    reason << "the tile's elements are proved adjacent only in runs of "
           << widest;
  else
    reason << "a vector of " << wanted * elementBytes
           << " bytes may start at an address that is only a multiple of "
           << pattern.getAlignment();
  error.attachNote(op.getLoc())
      << "drop {vector}, or make the start and each row's pitch aligned: give "
         "the "
         "buffer kernel.align, and require that extents are multiples";
  return error;
}

SmallVector<LinearLayout, 2>
AccessCosts::getCandidates(uint32_t scanned) const {
  // Lanes take the bits that move the address least; a bit that does not move
  // it at all is of no help.
  SmallVector<uint32_t, 10> order = splitBits(lowOnes(tileBits));
  auto rank = [&](uint32_t bit) {
    std::optional<int64_t> step =
        swizzle ? (*swizzle)(bit) : pattern.getStep(bit);
    return std::pair(!step   ? INT64_MAX - 1
                     : *step ? std::abs(*step)
                             : INT64_MAX,
                     bit);
  };
  llvm::sort(order, [&](uint32_t a, uint32_t b) { return rank(a) < rank(b); });

  // Unless it is demanded, a vector must not leave threads with only copies.
  size_t spare = tileBits - std::min(tileBits, laneBits + warpBits);
  uint32_t vector = LinearMap(pattern.getVectorBits().take_front(
                                  demand ? llvm::Log2_64(*demand) : spare))
                        .getReachedBits();
  LinearLayout striped = LinearLayout::distribute(order, vector, warpBits);
  // Giving each warp one far-off block of the tile keeps rows inside warps.
  llvm::erase_if(order, [&](uint32_t bit) { return bit & vector; });
  if (order.size() <= laneBits + warpBits)
    return {striped};
  if (scanned) {
    // Each thread gets as long a run along the axis as there can be.
    llvm::erase_if(order, [&](uint32_t bit) { return bit & scanned; });
    SmallVector<uint32_t, 10> along = splitBits(scanned & ~vector);
    order.truncate(std::min<size_t>(order.size(), laneBits + warpBits));
    llvm::append_range(
        order, ArrayRef(along).take_back(laneBits + warpBits - order.size()));
    return {LinearLayout(tileBits, order)};
  }
  order.erase(order.begin() + laneBits, order.end() - warpBits);
  return {striped, LinearLayout(tileBits, order)};
}

Cost AccessCosts::get(const LinearLayout &layout) const {
  uint64_t width = pattern.getWidestVector(layout);
  if (demand && width < *demand)
    return std::numeric_limits<Cost>::infinity();
  width = demand.value_or(width);

  // `ldmatrix` and `stmatrix` move 16 bytes for each lane.
  if (swizzle && !demand &&
      Matrices::match(swizzle->getBases(), elementBytes, layout))
    return (issueCost + 4) * layout.getRegisterCount() * Cost(elementBytes) /
           widestVectorBytes;

  // Global memory is served in sectors of 32 bytes; shared memory serves one
  // word from each of 32 banks at a time. An unknown step is taken to be far
  // and odd.
  int64_t unit = isShared ? 4 : 32;
  SmallVector<int64_t, 128> units;
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    int64_t address = int64_t(1) << 50;
    if (swizzle)
      address += (*swizzle)(layout.getThreads()(lane)) * elementBytes;
    for (auto [bit, basis] : llvm::enumerate(layout.getLanes()))
      if (!swizzle && basis && (lane >> bit & 1))
        address +=
            pattern.getStep(basis).value_or(((int64_t(1) << 36) + 16) << bit);
    for (int64_t byte = 0; byte < int64_t(width) * elementBytes; byte += unit)
      units.push_back((address + byte) / unit);
  }
  llvm::sort(units);
  units.erase(llvm::unique(units), units.end());
  auto cycles = Cost(units.size());
  if (isShared) {
    std::array<int, warpSize> banks = {};
    for (int64_t word : units)
      ++banks[word % warpSize];
    cycles = *llvm::max_element(banks);
  } else {
    // The cache looks up one line of four sectors at a time, and memory is slow
    // to serve many lines a sector each.
    constexpr int64_t freeLines = 8, lineCost = 3;
    auto isInOneLine = [](int64_t a, int64_t b) { return a / 4 == b / 4; };
    int64_t lines = llvm::unique(units, isInOneLine) - units.begin();
    // No cache gathers the parts of a sector that several stores write.
    cycles *= writes(access) ? 2 : 1;
    cycles += Cost(lineCost * std::max<int64_t>(lines - freeLines, 0));
  }
  if (isShared)
    return (issueCost + cycles) * layout.getRegisterCount() / Cost(width);
  // A thread loads each address once.
  uint64_t instructions = layout.getRegisterCount() / width;
  if (isa<LoadOp>(access))
    for (uint32_t bit : layout.getRegisters().getBases())
      instructions >>= pattern.getExactStep(bit) == 0;
  return ((isa<AtomicOp>(access) ? atomicIssueCost : globalIssueCost) +
          cycles) *
         Cost(instructions);
}

/// A thread must fetch every register that it might want, and then select.
static unsigned countShuffles(const LinearLayout &from,
                              const LinearLayout &to) {
  return to.getRegisterCount()
         << std::popcount(from.getRegisterBits() & ~to.getRegisterBits());
}

bool mlir::kernel::convertsByShuffles(const LinearLayout &from,
                                      const LinearLayout &to) {
  constexpr unsigned mostShuffles = 16;
  return from.coversWarpsOf(to) &&
         countShuffles(from, to) <=
             std::max(mostShuffles, to.getRegisterCount());
}

Cost mlir::kernel::getConversionCost(const LinearLayout &from,
                                     const LinearLayout &to) {
  if (from == to)
    return 0;
  if (convertsByShuffles(from, to))
    return shuffleCost * countShuffles(from, to);
  return barrierCost +
         (issueCost + 1) * (from.getRegisterCount() + to.getRegisterCount());
}

Cost AccessCosts::getDetour(const LinearLayout &from,
                            const LinearLayout &to) const {
  // Fragments go through scratch 16 bytes at a time, on both sides.
  if (!swizzle && gatherFragments(from, to, elementBytes) != from)
    return barrierCost + (issueCost + 4) * 2 * from.getRegisterCount() *
                             Cost(elementBytes) / widestVectorBytes;
  return getConversionCost(from, to);
}

Cost mlir::kernel::getCollectiveCost(Operation *collective,
                                     const LinearLayout &layout) {
  uint32_t axis = getDimensionBits(
      getTileShape(collective->getOperand(0).getType()), getAxis(collective));
  uint32_t lanes = layout.getLaneBits() & axis,
           local = layout.getRegisterBits() & axis;
  // A scan cannot first combine registers that lie on both sides of a thread.
  if (uint32_t threads = lanes | (layout.getWarpBits() & axis);
      isa<ScanOp>(collective) && threads)
    local &= lowestOne(threads) - 1;
  Cost groups = layout.getRegisterCount() >> std::popcount(local);
  Cost cost = groups * shuffleCost * std::popcount(lanes);
  if (layout.getWarpBits() & axis)
    cost += barrierCost + groups * 4 * shuffleCost;
  return cost * collective->getNumOperands();
}
