//===- FlatPointers.cpp - Seeing a flat buffer as another element type ----===//

#include "FlatPointers.h"

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"

#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace mlir::kernel;

LogicalResult mlir::kernel::checkFlat(Value buffer, Operation *op) {
  if (getBufferShape(buffer.getType()).size() == 1 &&
      isRowMajor(buffer.getType()))
    return success();
  InFlightDiagnostic error =
      report(op->getLoc(), Tag::Unsupported,
             "'" + op->getName().getStringRef() +
                 "' needs a flat pointer, but this one may be into '" +
                 getBufferName(buffer) + "', a " + spell(buffer.getType()));
  error.attachNote() << "start from a buffer of rank 1 and stride 1";
  return error;
}

static int64_t getPointeeBytes(Value pointers) {
  return getElementBytes(
      getElementTypeOrSelf(getPointeeLike(pointers.getType())));
}

Value mlir::kernel::rescaleIndex(Value index, CastPtrOp cast,
                                 TileBuilder &builder) {
  int64_t from = getPointeeBytes(cast.getSource()), to = getPointeeBytes(cast);
  if (from == to || matchPattern(index, m_Zero()))
    return index;
  if (from > to)
    return builder.apply<arith::MulIOp>(index, from / to);
  Value excess = builder.apply<arith::RemSIOp>(index, to / from);
  AssertOp::create(
      builder, builder.compare(arith::CmpIPredicate::eq, excess, 0),
      "the pointer is aligned for " +
          spell(getElementTypeOrSelf(getPointeeLike(cast.getType()))),
      Value(), FaultKind::Misaligned);
  return builder.apply<arith::DivSIOp>(index, to / from);
}

/// Makes the launcher check an alignment, if `buffer` is an argument.
static void demandAlignment(Value buffer, int64_t bytes) {
  auto argument = dyn_cast<BlockArgument>(buffer);
  if (!argument || getBufferAlignment(buffer) >= bytes)
    return;
  cast<FuncOp>(argument.getOwner()->getParentOp())
      .setArgAttr(argument.getArgNumber(), alignAttrName,
                  Builder(buffer.getContext()).getI64IntegerAttr(bytes));
}

ViewOp mlir::kernel::buildView(ViewAtOp op, Value buffer, Value offset) {
  TileBuilder builder(op);
  auto align = int64_t(op.getAlign().value_or(1));
  demandAlignment(
      buffer, std::max(align, getElementBytes(getBufferElement(op.getType()))));
  APInt known;
  if (matchPattern(offset, m_ConstantInt(&known))) {
    uint64_t bytes = known.getZExtValue() * getPointeeBytes(op.getSource());
    align = std::max<int64_t>(
        align, std::gcd(uint64_t(getBufferAlignment(buffer)), bytes));
  }
  return ViewOp::create(
      builder, op.getType(), buffer, offset, op.getExtents(), op.getStrides(),
      builder.getStringAttr(op.getLabel().value_or(getBufferName(buffer))),
      builder.getI64IntegerAttr(align));
}

Value RetypedBuffers::get(Value buffer, Type element, Location location) {
  Type own = getBufferElement(buffer.getType());
  if (own == element)
    return buffer;
  Value &view = views[{buffer, element}];
  if (view)
    return view;

  TileBuilder builder(location, OpBuilder(buffer.getContext()));
  builder.setInsertionPointAfterValue(buffer);
  int64_t from = getElementBytes(own), to = getElementBytes(element);
  demandAlignment(buffer, to);
  int64_t count = getBufferShape(buffer.getType()).front();
  SmallVector<Value, 1> extents;
  if (ShapedType::isStatic(count)) {
    count = std::min(count, INT64_MAX / from) * from / to;
  } else {
    Value extent = builder.extent(buffer, 0);
    extents = {from == to  ? extent
               : from > to ? builder.apply<arith::MulIOp>(extent, from / to)
                           : builder.apply<arith::DivSIOp>(extent, to / from)};
  }
  Type type =
      isa<SharedType>(buffer.getType())
          ? Type(SharedType::get(builder.getContext(), {count}, element, {}))
          : MemRefType::get({count}, element);
  return view = ViewOp::create(
             builder, type, buffer, builder.constant(builder.getI64Type(), 0),
             extents, ValueRange(),
             builder.getStringAttr(getBufferName(buffer)),
             builder.getI64IntegerAttr(getBufferAlignment(buffer)));
}
