//===- Boxes.cpp - How TMA lays a tile in shared memory -------------------===//
//
// The limits are those of `cuTensorMapEncodeTiled`, and the swizzle is that of
// the PTX manual's "Swizzling Modes".
//
//===----------------------------------------------------------------------===//

#include "kernel/Hardware/Boxes.h"

#include "kernel/Layout/LinearLayout.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using namespace mlir::kernel;

constexpr int64_t longestBox = 256;

SmallVector<Boxes, 4> Boxes::getChoices(ArrayRef<int64_t> tile,
                                        int64_t elementBytes) {
  SmallVector<Boxes, 4> choices;
  for (int64_t swizzle : {128, 64, 32, 0}) {
    Boxes boxes = {SmallVector<int64_t>(tile), {}, elementBytes, swizzle};
    for (int64_t extent : boxes.tile)
      boxes.box.push_back(std::min(extent, longestBox));
    if (swizzle)
      boxes.box.back() = swizzle / boxes.elementBytes;
    if (boxes.isValid())
      choices.push_back(boxes);
  }
  return choices;
}

bool Boxes::isValid() const {
  constexpr size_t mostDimensions = 5;
  constexpr int64_t mostBytes = 1 << 18;
  if (tile.empty() || tile.size() > mostDimensions || box.size() != tile.size())
    return false;
  int64_t bytes = elementBytes;
  for (auto [whole, part] : llvm::zip(tile, box))
    if (part <= 0 || part > std::min(whole, longestBox) || whole > mostBytes ||
        !llvm::isPowerOf2_64(whole) || !llvm::isPowerOf2_64(part) ||
        (bytes *= whole) > mostBytes)
      return false;
  int64_t row = box.back() * elementBytes;
  return llvm::is_contained({0, 32, 64, 128}, swizzle) &&
         (swizzle ? row == swizzle : row >= widestVectorBytes) &&
         getBoxBytes() >= getAlignment();
}

int64_t Boxes::getBoxBytes() const {
  return ShapedType::getNumElements(box) * elementBytes;
}

int64_t Boxes::getTileBytes() const {
  return ShapedType::getNumElements(tile) * elementBytes;
}

/// The dimensions by which boxes follow each other, the fastest first.
static SmallVector<size_t> getBoxOrder(size_t rank) {
  auto order = llvm::to_vector(llvm::reverse(llvm::seq(rank - 1)));
  order.push_back(rank - 1);
  return order;
}

SmallVector<SmallVector<int64_t>> Boxes::getCorners() const {
  SmallVector<SmallVector<int64_t>> corners;
  for (int64_t number : llvm::seq(getTileBytes() / getBoxBytes())) {
    SmallVector<int64_t> &corner = corners.emplace_back(tile.size());
    for (size_t dimension : getBoxOrder(tile.size())) {
      int64_t count = tile[dimension] / box[dimension];
      corner[dimension] = number % count * box[dimension];
      number /= count;
    }
  }
  return corners;
}

LinearMap Boxes::getPositions() const {
  SmallVector<uint32_t> positions(
      llvm::Log2_64(ShapedType::getNumElements(tile)));
  int64_t offset = elementBytes;
  auto place = [&](size_t dimension, bool isInsideBox) {
    for (auto [power, bit] :
         llvm::enumerate(splitBits(getDimensionBits(tile, dimension)))) {
      if ((int64_t(1) << power < box[dimension]) != isInsideBox)
        continue;
      int64_t mixed = swizzle ? offset >> 3 & (swizzle - 16) : 0;
      positions[llvm::Log2_32(bit)] = (offset ^ mixed) / elementBytes;
      offset *= 2;
    }
  };
  for (size_t dimension : llvm::reverse(llvm::seq(tile.size())))
    place(dimension, true);
  for (size_t dimension : getBoxOrder(tile.size()))
    place(dimension, false);
  return LinearMap(positions);
}
