//===- ExpandRearrangements.cpp - Moving elements by their coordinates ----===//
//
// Reshaping 4 x 6 to 6 x 4 mixes both axes, so no part of the result is a block
// of one of the source. Element [i, j] is the source's number 4 * i + j, and is
// either computed from that number or loaded from there in shared memory.
//
//===----------------------------------------------------------------------===//

#include "Regrouping.h"

using namespace mlir;
using namespace mlir::kernel;

/// For each axis of some tile, an i32 tile of positions along it.
using Coordinates = SmallVector<Value>;

static Coordinates getOwnCoordinates(Type tile, CompositeBuilder &builder) {
  ArrayRef<int64_t> shape = getTileShape(tile);
  Coordinates coordinates;
  for (unsigned axis = 0; axis < shape.size(); ++axis)
    coordinates.push_back(builder.getPositions(shape, axis));
  return coordinates;
}

static Value linearize(ValueRange coordinates, ArrayRef<int64_t> shape,
                       CompositeBuilder &builder) {
  Value number = coordinates.front();
  for (auto [position, extent] :
       llvm::drop_begin(llvm::zip(coordinates, shape)))
    number = builder.apply<arith::AddIOp>(
        builder.apply<arith::MulIOp>(number, extent), position);
  return number;
}

/// Axes that both shapes begin or end with keep their coordinates.
static Coordinates reshape(ArrayRef<Value> at, ArrayRef<int64_t> shape,
                           ArrayRef<int64_t> source,
                           CompositeBuilder &builder) {
  Coordinates result(source.size());
  MutableArrayRef<Value> open = result;
  while (shape.size() > 1 && source.size() > 1 &&
         shape.front() == source.front()) {
    open.consume_front() = at.consume_front();
    shape.consume_front();
    source.consume_front();
  }
  while (shape.size() > 1 && source.size() > 1 &&
         shape.back() == source.back()) {
    open.consume_back() = at.consume_back();
    shape.consume_back();
    source.consume_back();
  }
  Value rest = linearize(at, shape, builder);
  for (size_t axis = source.size(); axis-- > 1;) {
    open[axis] = builder.apply<arith::RemUIOp>(rest, source[axis]);
    rest = builder.apply<arith::DivUIOp>(rest, source[axis]);
  }
  open.front() = rest;
  return result;
}

/// Where in its first operand `op` finds the elements of its result.
static Coordinates getSources(Operation *op, const Coordinates &at,
                              CompositeBuilder &builder) {
  ArrayRef<int64_t> source = getTileShape(op->getOperand(0).getType());
  if (isa<ReshapeOp>(op))
    return reshape(at, getTileShape(op->getResult(0).getType()), source,
                   builder);
  Coordinates sources = at;
  if (auto extract = dyn_cast<ExtractOp>(op)) {
    Value &position = sources[extract.getAxis()];
    if (extract.getType().getDimSize(extract.getAxis()) > 1)
      position =
          builder.apply<arith::MulIOp>(position, int64_t(extract.getStep()));
    position =
        builder.apply<arith::AddIOp>(position, int64_t(extract.getStart()));
  } else if (auto transpose = dyn_cast<TransposeOp>(op)) {
    for (auto [axis, position] : llvm::zip(transpose.getPermutation(), at))
      sources[axis] = position;
  } else if (isa<BroadcastOp>(op)) {
    for (auto [extent, position] : llvm::zip(source, sources))
      if (extent == 1)
        position = builder.zero(position.getType());
  }
  return sources;
}

/// Whether `value` is a scalar, or follows from scalars and its coordinates in
/// at most `budget` ops.
static bool isComputable(Value value, int &budget) {
  Operation *op = value.getDefiningOp();
  if (!isTile(value.getType()))
    return true;
  if (!op || --budget < 0)
    return false;
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<SplatElementsAttr>(constant.getValue());
  return ((isElementwise(op) && op->getNumResults() == 1) ||
          isa<IotaOp, SplatOp, ReshapeOp, BroadcastOp, TransposeOp, ExtractOp,
              ConcatOp>(op)) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isComputable(operand, budget);
         });
}

/// The elements of a computable value at those coordinates.
static Value compute(Value value, const Coordinates &at,
                     CompositeBuilder &builder) {
  if (!isTile(value.getType()))
    return value;
  Operation *op = value.getDefiningOp();
  Type element = getElementTypeOrSelf(value);
  auto type = cast<RankedTensorType>(getLike(at.front().getType(), element));
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return arith::ConstantOp::create(
        builder,
        cast<DenseElementsAttr>(constant.getValue()).resizeSplat(type));
  if (isa<IotaOp>(op))
    return builder.resize(linearize(at, getTileShape(value.getType()), builder),
                          element.getIntOrFloatBitWidth());
  if (isa<ReshapeOp, BroadcastOp, TransposeOp, ExtractOp>(op))
    return compute(op->getOperand(0), getSources(op, at, builder), builder);
  if (auto concat = dyn_cast<ConcatOp>(op)) {
    unsigned axis = concat.getAxis();
    int64_t length = concat.getFirst().getType().getDimSize(axis);
    Coordinates later = at;
    later[axis] = builder.apply<arith::SubIOp>(at[axis], length);
    Value first = compute(concat.getFirst(), at, builder);
    Value second = compute(concat.getSecond(), later, builder);
    return builder.select(
        builder.compare(arith::CmpIPredicate::slt, at[axis], length), first,
        second);
  }
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(compute(operand, at, builder));
  Operation *clone = builder.clone(*op);
  clone->setOperands(operands);
  clone->getResult(0).setType(type);
  return clone->getResult(0);
}

static Value passThroughShared(Operation *op, CompositeBuilder &builder) {
  Type result = op->getResult(0).getType();
  auto concat = dyn_cast<ConcatOp>(op);
  Type whole = concat ? result : op->getOperand(0).getType();
  Value buffer = LocalAllocOp::create(
      builder,
      SharedType::get(builder.getContext(), getElementCount(whole),
                      getElementTypeOrSelf(whole), {}),
      builder.getStringAttr(op->getName().stripDialect()), IntegerAttr());
  auto point = [&](const Coordinates &at, Type shaped) {
    Value number = linearize(at, getTileShape(shaped), builder);
    return builder.pointer(buffer, number, number.getType());
  };

  for (OpOperand &operand : op->getOpOperands()) {
    Coordinates at = getOwnCoordinates(operand.get().getType(), builder);
    if (operand.getOperandNumber() > 0)
      at[concat.getAxis()] = builder.apply<arith::AddIOp>(
          at[concat.getAxis()],
          concat.getFirst().getType().getDimSize(concat.getAxis()));
    StoreOp::create(builder, point(at, whole), operand.get());
  }
  Coordinates at = getOwnCoordinates(result, builder);
  return LoadOp::create(builder, isa<ExtractOp>(op)
                                     ? point(getSources(op, at, builder), whole)
                                     : point(at, result));
}

void mlir::kernel::expandRearrangements(FuncOp kernel, const CutPlan &plan) {
  kernel.walk([&](Operation *op) {
    if (!isRearrangement(op))
      return;
    std::optional<Regrouping> regrouping = Regrouping::find(op, plan);
    if (regrouping && regrouping->movesNothing())
      return;
    CompositeBuilder builder(op);
    Value result = op->getResult(0);
    constexpr int mostOps = 512;
    if (int budget = mostOps; isComputable(result, budget))
      result.replaceAllUsesWith(compute(
          result, getOwnCoordinates(result.getType(), builder), builder));
    else if (!regrouping)
      result.replaceAllUsesWith(passThroughShared(op, builder));
    else
      return;
    op->erase();
  });
}
