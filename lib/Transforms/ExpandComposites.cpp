//===- ExpandComposites.cpp - Composite ops, in terms of the others -------===//

#include "Normalization.h"
#include "Regrouping.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

/// Both tiles are repeated along a new axis of extent 2, and a select picks one
/// for each half.
static Value expand(ConcatOp op, CompositeBuilder &builder) {
  // Irregular numbers wait until they have been split.
  if (isData(op.getType()) && isRearrangement(op))
    return {};
  int64_t outer = ShapedType::getNumElements(
      op.getType().getShape().take_front(op.getAxis()));
  int64_t inner = getElementCount(op.getFirst().getType()) / outer;
  SmallVector<int64_t> halves = {outer, 2, inner};
  auto repeat = [&](Value tile) {
    return builder.broadcast(builder.reshape(tile, {outer, 1, inner}), halves);
  };
  Value isFirst = builder.compare(eq, builder.getPositions(halves, 1), 0);
  Value first = repeat(op.getFirst());
  return builder.reshape(builder.select(isFirst, first, repeat(op.getSecond())),
                         op.getType().getShape());
}

/// The other positions become zeros, and the bits are merged along the axis.
/// Integers are merged by a maximum, which proofs know to be one of its inputs.
static Value expand(SliceOp op, CompositeBuilder &builder) {
  Value source = op.getSource();
  ArrayRef<int64_t> shape = getTileShape(source.getType());
  if (shape[op.getAxis()] == 1)
    return shape.size() == 1
               ? builder.reduce(CombineKind::Max, source, 0)
               : builder.reshape(source, getTileShape(op.getType()));
  Value isWanted = builder.compare(
      eq, builder.getPositions(shape, op.getAxis()), op.getPosition());
  Value bits = builder.getBits(source);
  Value kept = builder.select(isWanted, bits, builder.zero(bits.getType()));
  CombineKind kind =
      isIndices(source.getType()) ? CombineKind::UMax : CombineKind::Or;
  return builder.bitcast(builder.reduce(kind, kept, op.getAxis()),
                         getElementTypeOrSelf(op.getType()));
}

static Value allocateLike(RankedTensorType tile, StringRef label,
                          CompositeBuilder &builder) {
  auto type = SharedType::get(builder.getContext(), tile.getShape(),
                              tile.getElementType(), {});
  return LocalAllocOp::create(builder, type, builder.getStringAttr(label),
                              IntegerAttr());
}

static Value expand(GatherOp op, CompositeBuilder &builder) {
  RankedTensorType source = op.getSource().getType();
  Value buffer = allocateLike(source, "src", builder);
  SmallVector<Value> own, picked;
  for (unsigned axis = 0; axis < source.getRank(); ++axis) {
    own.push_back(builder.getPositions(source.getShape(), axis));
    picked.push_back(axis == op.getAxis()
                         ? op.getIndices()
                         : builder.getPositions(op.getType().getShape(), axis));
  }
  StoreOp::create(builder, builder.pointer(buffer, own, source),
                  op.getSource());
  auto load =
      LoadOp::create(builder, builder.pointer(buffer, picked, op.getType()));
  load.setGuarded(op.getGuarded());
  return load;
}

static Value expand(HistogramOp op, CompositeBuilder &builder) {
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
static Value expand(arith::TruncFOp op, CompositeBuilder &builder) {
  if (op.getRoundingmode() != arith::RoundingMode::toward_zero)
    return {};
  Value nearest = arith::TruncFOp::create(builder, op.getType(), op.getIn());
  Value rounded = math::AbsFOp::create(
      builder, arith::ExtFOp::create(builder, op.getIn().getType(), nearest));
  Value overshot =
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, rounded,
                            math::AbsFOp::create(builder, op.getIn()));
  Value bits = builder.getBits(nearest);
  Value before = builder.apply<arith::SubIOp>(bits, 1);
  return builder.bitcast(builder.select(overshot, before, bits),
                         getElementTypeOrSelf(op.getType()));
}

static void expandAtomic(DescriptorAtomicOp op) {
  CompositeBuilder builder(op);
  RankedTensorType box = op.getValue().getType();
  SmallVector<Value> indices;
  Value mask;
  for (auto [axis, start] : llvm::enumerate(op.getOrigin())) {
    // In 64 bits no index wraps, and no extent needs a check.
    Value index = builder.apply<arith::AddIOp>(
        builder.resize(builder.getPositions(box.getShape(), axis), 64),
        builder.resize(start, 64));
    mask = builder.both(mask, builder.compare(sge, index, 0));
    mask = builder.both(
        mask,
        builder.compare(slt, index, builder.extent(op.getBuffer(), axis)));
    indices.push_back(index);
  }
  Value pointers = builder.pointer(op.getBuffer(), indices, box);
  AtomicOp::create(builder, box, op.getKind(), pointers, op.getValue(), Value(),
                   mask, Ordering::Relaxed, Scope::Device, /*guarded=*/false,
                   IntegerAttr());
  op.erase();
}

void mlir::kernel::expandComposites(FuncOp kernel) {
  kernel.walk(expandAtomic);
  kernel.walk([](Operation *op) {
    CompositeBuilder builder(op);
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
