//===- KernelTypes.cpp - Types, layouts and the shapes of tiles -----------===//

#include "kernel/Dialect/KernelDialect.h"

#include "Bases.h"
#include "kernel/Dialect/SchedOps.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;

#include "kernel/Dialect/KernelEnums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "kernel/Dialect/KernelTypes.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "kernel/Dialect/KernelAttrs.cpp.inc"

void KernelDialect::registerTypes() {
  addTypes<PointerType, SharedType>();
  addAttributes<TargetAttr>();
}

LogicalResult PointerType::verify(function_ref<InFlightDiagnostic()> emitError,
                                  Type pointee, Space) {
  if (!isElement(pointee))
    return emitError() << pointee << " is not an element type [unsupported]";
  return success();
}

Type SharedType::parse(AsmParser &parser) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  SmallVector<uint32_t> swizzle;
  Type element;
  if (parser.parseLess() ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) ||
      (succeeded(parser.parseOptionalComma()) &&
       parseBases(parser, "swizzle", swizzle)) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<SharedType>(start, parser.getContext(), shape,
                                       element, swizzle);
}

void SharedType::print(AsmPrinter &printer) const {
  printer << "<";
  for (int64_t extent : getShape())
    printer << extent << "x";
  printer << getElementType();
  if (!getSwizzle().empty())
    printBases(printer, ", swizzle", getSwizzle());
  printer << ">";
}

LogicalResult SharedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, Type element,
                                 ArrayRef<uint32_t> swizzle) {
  if (!isElement(element))
    return emitError() << element << " is not an element type [unsupported]";
  if (llvm::any_of(shape, [](int64_t extent) { return extent <= 0; }))
    return emitError() << "the extents of a shared buffer must be positive";
  if (swizzle.empty())
    return success();
  LinearMap map(swizzle);
  if (swizzle.size() > 30 || shape.size() != 1 ||
      shape[0] != int64_t(1) << swizzle.size() ||
      map.getReachedBits() >= shape[0] || !map.invert(swizzle.size()))
    return emitError() << "a swizzle must permute a buffer of rank 1";
  return success();
}

bool mlir::kernel::isElement(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() &&
           llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type,
             Float8E4M3FNType, Float8E5M2Type>(type);
}

bool mlir::kernel::isTile(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  if (!tile || tile.getRank() == 0 ||
      !(isElement(tile.getElementType()) ||
        isa<PointerType>(tile.getElementType())))
    return false;
  unsigned bits = 0;
  for (int64_t extent : tile.getShape()) {
    if (extent <= 0 || (tile.getEncoding() && !llvm::isPowerOf2_64(extent)))
      return false;
    bits += llvm::Log2_64(extent);
  }
  if (!tile.getEncoding())
    return true;
  auto layout = dyn_cast<LayoutAttr>(tile.getEncoding());
  return layout &&
         bits == layout.getRegisters().size() +
                     llvm::count_if(layout.getLanes(), llvm::identity()) +
                     llvm::count_if(layout.getWarps(), llvm::identity());
}

/// The scalar, or the element of a tile; null for any other shaped type.
static Type getScalar(Type type) {
  if (!isa<ShapedType>(type))
    return type;
  return isTile(type) ? getElementTypeOrSelf(type) : Type();
}

bool mlir::kernel::isData(Type type) {
  Type scalar = getScalar(type);
  return scalar && isElement(scalar);
}

bool mlir::kernel::isIndices(Type type) {
  return isData(type) && getScalar(type).isInteger() && !isBooleans(type);
}

bool mlir::kernel::isBooleans(Type type) {
  return isData(type) && getScalar(type).isInteger(1);
}

bool mlir::kernel::isPointers(Type type) {
  return isa_and_nonnull<PointerType>(getScalar(type));
}

bool mlir::kernel::isBuffer(Type type) {
  return isa<MemRefType, SharedType>(type);
}

Type mlir::kernel::getLike(Type like, Type element) {
  if (auto tile = dyn_cast<RankedTensorType>(like))
    return tile.clone(element);
  return element;
}

Type mlir::kernel::getBooleansLike(Type like) {
  return getLike(like, IntegerType::get(like.getContext(), 1));
}

Type mlir::kernel::getPointeeLike(Type pointers) {
  // The parser asks before the verifier has seen the type.
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(pointers));
  return pointer ? getLike(pointers, pointer.getPointee()) : pointers;
}

int64_t mlir::kernel::getElementBytes(Type type) {
  return llvm::divideCeil(getElementTypeOrSelf(type).getIntOrFloatBitWidth(),
                          8);
}

int64_t mlir::kernel::getElementCount(Type type) {
  return ShapedType::getNumElements(getTileShape(type));
}

ArrayRef<int64_t> mlir::kernel::getTileShape(Type type) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.getShape() : ArrayRef<int64_t>();
}

/// The map that drops the bits of `dropped`, and closes the gaps.
static LinearMap dropBits(int64_t elements, uint32_t dropped) {
  SmallVector<uint32_t> bases;
  unsigned kept = 0;
  for (uint32_t bit : splitBits(elements - 1))
    bases.push_back(bit & dropped ? 0 : 1U << kept++);
  return LinearMap(bases);
}

LinearMap mlir::kernel::getBroadcastSources(ArrayRef<int64_t> from,
                                            ArrayRef<int64_t> to) {
  uint32_t dropped = 0;
  for (auto [dimension, extent] : llvm::enumerate(from))
    if (extent == 1)
      dropped |= getDimensionBits(to, dimension);
  return dropBits(ShapedType::getNumElements(to), dropped);
}

LinearMap mlir::kernel::getReduction(ArrayRef<int64_t> shape, unsigned axis) {
  return dropBits(ShapedType::getNumElements(shape),
                  getDimensionBits(shape, axis));
}

LinearMap mlir::kernel::getTransposition(ArrayRef<int64_t> shape,
                                         ArrayRef<int64_t> permutation) {
  SmallVector<uint32_t> bases(llvm::Log2_64(ShapedType::getNumElements(shape)));
  unsigned next = 0;
  for (int64_t dimension : llvm::reverse(permutation))
    for (uint32_t bit : splitBits(getDimensionBits(shape, dimension)))
      bases[llvm::Log2_32(bit)] = 1U << next++;
  return LinearMap(bases);
}

LinearLayout mlir::kernel::getLayout(Type type, unsigned warps) {
  auto tile = dyn_cast<RankedTensorType>(type);
  if (!tile)
    return LinearLayout::distribute({}, 0, llvm::Log2_32(warps));
  auto layout = cast<LayoutAttr>(tile.getEncoding());
  SmallVector<uint32_t> threads(layout.getLanes());
  llvm::append_range(threads, layout.getWarps());
  return {llvm::Log2_64(tile.getNumElements()), threads};
}

RankedTensorType mlir::kernel::withLayout(RankedTensorType type,
                                          const LinearLayout &layout) {
  return type.cloneWithEncoding(
      LayoutAttr::get(type.getContext(), layout.getRegisters().getBases(),
                      layout.getLanes(), layout.getWarps()));
}
