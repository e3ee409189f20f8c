//===- Composites.cpp - Verifying the ops that normalization expands ------===//

#include "kernel/Dialect/Composites.h"

#include "kernel/Dialect/Effects.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::kernel;

#include "kernel/Dialect/MatmulEnums.cpp.inc"

/// The second tile's type is left out where it is the first's.
static ParseResult parseBothTypes(OpAsmParser &parser, Type &first,
                                  Type &second) {
  if (parser.parseType(first))
    return failure();
  second = first;
  return succeeded(parser.parseOptionalComma()) ? parser.parseType(second)
                                                : success();
}

static void printBothTypes(OpAsmPrinter &printer, Operation *, Type first,
                           Type second) {
  printer << first;
  if (first != second)
    printer << ", " << second;
}

#define GET_OP_CLASSES
#include "kernel/Dialect/Composites.cpp.inc"

template <typename... Ops>
static void insertOps(Dialect &dialect) {
  (RegisteredOperationName::insert<Ops>(dialect), ...);
}

void mlir::kernel::registerComposites(KernelDialect &dialect) {
  insertOps<
#define GET_OP_LIST
#include "kernel/Dialect/Composites.cpp.inc"
      >(dialect);
}

bool mlir::kernel::mustBeExpanded(Operation *op) {
  if (isa<SpecialRegisterOp>(op))
    return !llvm::all_of(op->getUsers(), llvm::IsaPred<StoreOp>);
  return isa<GridBarrierOp, ConcatOp, SliceOp, ExtractOp, GatherOp, HistogramOp,
             ViewAtOp, DescriptorAtomicOp, MatmulOp, ScaledMatmulOp,
             InlineAsmOp>(op);
}

LogicalResult CastPtrOp::verify() {
  auto getSpace = [](Value pointers) {
    return cast<PointerType>(getElementTypeOrSelf(pointers)).getSpace();
  };
  if (getSpace(getSource()) != getSpace(getResult()))
    return emitOpError("cannot change the memory space");
  return success();
}

static LogicalResult verifyAxis(Operation *op, uint64_t axis) {
  Type tile = op->getOperand(0).getType();
  if (axis >= getTileShape(tile).size())
    return op->emitOpError() << tile << " has no axis " << int64_t(axis);
  return success();
}

/// Whether two tiles have one shape, except along `axis`.
static bool differOnlyAlong(RankedTensorType a, RankedTensorType b,
                            unsigned axis) {
  return a.getRank() == b.getRank() &&
         a.getShape().take_front(axis) == b.getShape().take_front(axis) &&
         a.getShape().drop_front(axis + 1) == b.getShape().drop_front(axis + 1);
}

LogicalResult ConcatOp::verify() {
  if (failed(verifyAxis(*this, getAxis())))
    return failure();
  RankedTensorType first = getFirst().getType(), second = getSecond().getType();
  unsigned axis = getAxis();
  if (!differOnlyAlong(first, second, axis))
    return emitOpError("the tiles must have one shape, except along the axis");
  if (first != second && !isData(first))
    return emitOpError("tiles of pointers must have one shape");
  if (!differOnlyAlong(first, getType(), axis) ||
      getType().getDimSize(axis) - first.getDimSize(axis) !=
          second.getDimSize(axis))
    return emitOpError("the result must be as long as both along the axis");
  return success();
}

LogicalResult ExtractOp::verify() {
  if (failed(verifyAxis(*this, getAxis())))
    return failure();
  if (!differOnlyAlong(getSource().getType(), getType(), getAxis()))
    return emitOpError(
        "the result must have the source's shape, except along the axis");
  auto extent = uint64_t(getSource().getType().getDimSize(getAxis()));
  auto step = int64_t(getStep());
  int64_t last = getType().getDimSize(getAxis()) - 1;
  if (step == 0)
    return emitOpError("the step must not be zero");
  if (getStart() >= extent || llvm::MulOverflow(last, step, last) ||
      getStart() + last >= extent)
    return emitOpError() << "leaves the axis, which has " << extent
                         << " positions";
  return success();
}

LogicalResult SliceOp::verify() {
  if (failed(verifyAxis(*this, getAxis())))
    return failure();
  SmallVector<int64_t> shape(getSource().getType().getShape());
  if (getPosition() >= uint64_t(shape[getAxis()]))
    return emitOpError() << "the axis has no position "
                         << int64_t(getPosition());
  shape.erase(shape.begin() + getAxis());
  if (!(isData(getType()) || isPointers(getType())) ||
      getTileShape(getType()) != ArrayRef(shape))
    return emitOpError("the result must have the shape without the axis");
  return success();
}

LogicalResult GatherOp::verify() {
  if (!isData(getType()))
    return emitOpError("picks only numbers");
  if (failed(verifyAxis(*this, getAxis())))
    return failure();
  SmallVector<int64_t> shape(getSource().getType().getShape());
  ArrayRef<int64_t> picked = getTileShape(getIndices().getType());
  if (picked.size() == shape.size())
    shape[getAxis()] = picked[getAxis()];
  if (picked != ArrayRef(shape) || picked != getType().getShape())
    return emitOpError("the indices and the result must have the source's "
                       "shape, except along the axis");
  return success();
}

LogicalResult HistogramOp::verify() {
  if (getType().getRank() != 1 || !getType().getElementType().isInteger(32))
    return emitOpError("the result must be a vector of i32");
  return success();
}
