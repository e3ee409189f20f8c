//===- Parts.cpp - What is left of a tile that has been split -------------===//

#include "kernel/Dialect/Parts.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace mlir::kernel;

bool mlir::kernel::isIrregular(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile && !llvm::all_of(tile.getShape(), llvm::isPowerOf2_64);
}

Location mlir::kernel::locatePart(Location location, ArrayRef<int64_t> origin) {
  if (llvm::none_of(origin, llvm::identity()))
    return location;
  MLIRContext *context = location.getContext();
  return FusedLoc::get(context, {location},
                       DenseI64ArrayAttr::get(context, origin));
}

Location mlir::kernel::locateWhole(Location part) {
  auto fused = dyn_cast<FusedLocWith<DenseI64ArrayAttr>>(part);
  return fused && !fused.getLocations().empty() ? fused.getLocations().front()
                                                : part;
}

SmallVector<int64_t> mlir::kernel::getPartOrigin(Location location,
                                                 size_t rank) {
  auto part = dyn_cast<FusedLocWith<DenseI64ArrayAttr>>(location);
  ArrayRef<int64_t> origin = part ? part.getMetadata() : ArrayRef<int64_t>();
  if (origin.size() == rank && llvm::all_of(origin, llvm::isUInt<30>))
    return SmallVector<int64_t>(origin);
  return SmallVector<int64_t>(rank);
}
