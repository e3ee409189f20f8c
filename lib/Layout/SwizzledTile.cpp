//===- SwizzledTile.cpp - Matrices as TMA and tensor cores lay them -------===//

#include "kernel/Layout/SwizzledTile.h"

using namespace mlir;
using namespace mlir::kernel;

bool SwizzledTile::fits() const {
  return getLength() * elementBytes >= swizzleBytes &&
         getLines() >= periodLines;
}

LinearMap SwizzledTile::getOffsets() const {
  SmallVector<uint32_t> offsets;
  for (int64_t element : splitBits(rows * columns - 1)) {
    int64_t row = element / columns, column = element % columns;
    int64_t byte = (columnMajor ? row : column) * elementBytes;
    offsets.push_back(byte / swizzleBytes * getPanelBytes() +
                      (columnMajor ? column : row) * swizzleBytes +
                      byte % swizzleBytes);
  }
  return LinearMap(offsets);
}

LinearMap SwizzledTile::getSwizzle() const {
  SmallVector<uint32_t> positions(getOffsets().getBases());
  for (uint32_t &offset : positions)
    offset = (offset ^ (offset >> 3 & (swizzleBytes - 16))) / elementBytes;
  return LinearMap(positions);
}

std::optional<SwizzledTile> SwizzledTile::choose(int64_t rows, int64_t columns,
                                                 int64_t elementBytes,
                                                 bool columnMajor,
                                                 int64_t mostBytes) {
  for (int64_t bytes = widest; bytes >= narrowest; bytes /= 2)
    if (SwizzledTile swizzled = {rows, columns, elementBytes, bytes,
                                 columnMajor};
        bytes <= mostBytes && swizzled.fits())
      return swizzled;
  return std::nullopt;
}

std::optional<SwizzledTile> SwizzledTile::match(int64_t rows, int64_t columns,
                                                int64_t elementBytes,
                                                ArrayRef<uint32_t> swizzle) {
  for (bool columnMajor : {false, true})
    for (int64_t bytes = widest; bytes >= narrowest; bytes /= 2)
      if (SwizzledTile swizzled = {rows, columns, elementBytes, bytes,
                                   columnMajor};
          swizzled.fits() && swizzled.getSwizzle() == LinearMap(swizzle))
        return swizzled;
  return std::nullopt;
}
