//===- ExpandComposites.cpp - Composite ops, in terms of the others -------===//

#include "Normalization.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/TileBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

static Value reshape(Value tile, ArrayRef<int64_t> shape,
                     TileBuilder &builder) {
  return builder.createOrFold<ReshapeOp>(
      RankedTensorType::get(shape, getElementTypeOrSelf(tile)), tile);
}

static Value broadcast(Value tile, ArrayRef<int64_t> shape,
                       TileBuilder &builder) {
  return builder.createOrFold<BroadcastOp>(
      RankedTensorType::get(shape, getElementTypeOrSelf(tile)), tile);
}

/// Each element's coordinate along `axis`.
static Value getPositions(ArrayRef<int64_t> shape, unsigned axis,
                          TileBuilder &builder) {
  SmallVector<int64_t> line(shape.size(), 1);
  line[axis] = shape[axis];
  return broadcast(
      builder.iota(RankedTensorType::get(line, builder.getI32Type())), shape,
      builder);
}

static Value bitcast(Value value, Type element, TileBuilder &builder) {
  Type type = getLike(value.getType(), element);
  return type == value.getType()
             ? value
             : arith::BitcastOp::create(builder, type, value);
}

static Value getBits(Value value, TileBuilder &builder) {
  unsigned width = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  return bitcast(value, builder.getIntegerType(width), builder);
}

/// Both tiles are repeated along a new axis of extent 2, and a select picks one
/// for each half.
static Value expand(ConcatOp op, TileBuilder &builder) {
  int64_t outer = ShapedType::getNumElements(
      op.getType().getShape().take_front(op.getAxis()));
  int64_t inner = getElementCount(op.getFirst().getType()) / outer;
  SmallVector<int64_t> halves = {outer, 2, inner};
  auto repeat = [&](Value tile) {
    return broadcast(reshape(tile, {outer, 1, inner}, builder), halves,
                     builder);
  };
  Value isFirst = builder.compare(eq, getPositions(halves, 1, builder), 0);
  Value first = repeat(op.getFirst());
  return reshape(builder.select(isFirst, first, repeat(op.getSecond())),
                 op.getType().getShape(), builder);
}

/// The other positions become zeros, and the bits are merged along the axis.
static Value expand(SliceOp op, TileBuilder &builder) {
  Value source = op.getSource();
  ArrayRef<int64_t> shape = getTileShape(source.getType());
  auto reduce = [&](CombineKind kind, Value tile) {
    Type type = getLike(op.getType(), getElementTypeOrSelf(tile));
    return ReduceOp::create(builder, type, tile,
                            CombineKindAttr::get(op.getContext(), kind),
                            op.getAxis())
        .getResult(0);
  };
  if (shape[op.getAxis()] == 1)
    return shape.size() == 1
               ? reduce(CombineKind::Max, source)
               : reshape(source, getTileShape(op.getType()), builder);
  Value isWanted = builder.compare(
      eq, getPositions(shape, op.getAxis(), builder), op.getPosition());
  Value bits = getBits(source, builder);
  Value kept = builder.select(isWanted, bits, builder.zero(bits.getType()));
  return bitcast(reduce(CombineKind::Or, kept),
                 getElementTypeOrSelf(op.getType()), builder);
}

static Value allocateLike(RankedTensorType tile, StringRef label,
                          TileBuilder &builder) {
  auto type = SharedType::get(builder.getContext(), tile.getShape(),
                              tile.getElementType(), {});
  return LocalAllocOp::create(builder, type, builder.getStringAttr(label),
                              IntegerAttr());
}

static Value expand(GatherOp op, TileBuilder &builder) {
  RankedTensorType source = op.getSource().getType();
  Value buffer = allocateLike(source, "src", builder);
  SmallVector<Value> own, picked;
  for (unsigned axis = 0; axis < source.getRank(); ++axis) {
    own.push_back(getPositions(source.getShape(), axis, builder));
    picked.push_back(
        axis == op.getAxis()
            ? op.getIndices()
            : getPositions(op.getType().getShape(), axis, builder));
  }
  StoreOp::create(builder, builder.pointer(buffer, own, source),
                  op.getSource());
  auto load =
      LoadOp::create(builder, builder.pointer(buffer, picked, op.getType()));
  load.setGuarded(op.getGuarded());
  return load;
}

static Value expand(HistogramOp op, TileBuilder &builder) {
  Value buffer = allocateLike(op.getType(), "histogram", builder);
  Value counts =
      builder.pointer(buffer, builder.iota(op.getType()), op.getType());
  StoreOp::create(builder, counts, builder.zero(op.getType()));

  Value bins = op.getSource();
  if (!getElementTypeOrSelf(bins).isInteger(64))
    bins = builder.resize(bins, 32);
  Value isCounted = builder.compare(sge, bins, 0);
  isCounted = builder.both(
      isCounted, builder.compare(slt, bins, op.getType().getDimSize(0)));
  Value ones =
      builder.constant(getLike(bins.getType(), builder.getI32Type()), 1);
  Value pointers = builder.pointer(buffer, bins, bins.getType());
  AtomicOp::create(builder, ones.getType(), AtomicKind::Add, pointers, ones,
                   Value(), builder.both(isCounted, op.getMask()),
                   Ordering::Relaxed, Scope::Block, /*guarded=*/false,
                   IntegerAttr());
  return LoadOp::create(builder, counts);
}

/// Rounds to the nearest, and takes one step back where that moved away from
/// zero.
static Value expand(arith::TruncFOp op, TileBuilder &builder) {
  if (op.getRoundingmode() != arith::RoundingMode::toward_zero)
    return {};
  Value nearest = arith::TruncFOp::create(builder, op.getType(), op.getIn());
  Value rounded = math::AbsFOp::create(
      builder, arith::ExtFOp::create(builder, op.getIn().getType(), nearest));
  Value overshot =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, rounded,
                            math::AbsFOp::create(builder, op.getIn()));
  Value bits = getBits(nearest, builder);
  Value before = builder.apply<arith::SubIOp>(bits, 1);
  return bitcast(builder.select(overshot, before, bits),
                 getElementTypeOrSelf(op.getType()), builder);
}

void mlir::kernel::expandComposites(FuncOp kernel) {
  kernel.walk([](Operation *op) {
    TileBuilder builder(op);
    // A slice of pointers waits until they have become indices.
    Value expanded =
        TypeSwitch<Operation *, Value>(op)
            .Case<ConcatOp, GatherOp, HistogramOp, arith::TruncFOp>(
                [&](auto composite) { return expand(composite, builder); })
            .Case([&](SliceOp slice) {
              return isData(slice.getType()) ? expand(slice, builder) : Value();
            })
            .Default(Value());
    if (!expanded)
      return;
    op->getResult(0).replaceAllUsesWith(expanded);
    op->erase();
  });
}
