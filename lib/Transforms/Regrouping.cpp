//===- Regrouping.cpp - Cutting a tile's parts anew, in registers ---------===//

#include "Regrouping.h"

#include "kernel/Dialect/Parts.h"

using namespace mlir;
using namespace mlir::kernel;

bool mlir::kernel::isRearrangement(Operation *op) {
  return isa<ExtractOp>(op) ||
         (isa<ReshapeOp, ConcatOp>(op) &&
          (llvm::any_of(op->getOperandTypes(), isIrregular) ||
           isIrregular(op->getResult(0).getType())));
}

/// The segment of which `wanted` is an aligned block, or null.
static const Segment *findHolder(ArrayRef<Segment> from, Segment wanted) {
  const Segment *found = llvm::find_if(from, [&](const Segment &each) {
    int64_t offset = wanted.start - each.start;
    return offset >= 0 && offset % wanted.size == 0 &&
           wanted.size <= each.size && offset + wanted.count <= each.count;
  });
  return found == from.end() ? nullptr : found;
}

/// The second may be all padding.
static std::pair<Segment, Segment> halve(Segment whole) {
  int64_t half = whole.size / 2;
  return {{whole.start, half, std::min(whole.count, half)},
          {whole.start + half, half, std::max<int64_t>(whole.count - half, 0)}};
}

/// Takes one from `budget` for each block that `wanted` is made of.
static bool fitsBudget(ArrayRef<Segment> from, Segment wanted, int &budget) {
  if (wanted.count == 0)
    return true;
  if (findHolder(from, wanted))
    return --budget >= 0;
  auto [first, second] = halve(wanted);
  return fitsBudget(from, first, budget) && fitsBudget(from, second, budget);
}

static Segments shift(Segments segments, int64_t distance) {
  for (Segment &segment : segments)
    segment.start += distance;
  return segments;
}

/// The segments of `axes` as one axis, if only the first of them is irregular.
static std::optional<Segments> merge(ArrayRef<int64_t> axes,
                                     const CutPlan &plan) {
  axes = axes.drop_while([](int64_t extent) { return extent == 1; });
  if (!llvm::all_of(axes.drop_front(), llvm::isPowerOf2_64))
    return std::nullopt;
  int64_t inner = ShapedType::getNumElements(axes.drop_front());
  Segments merged = plan.get(axes.front());
  for (Segment &each : merged)
    each = {each.start * inner, each.size * inner, each.count * inner};
  return merged;
}

/// Merges each shortest run of axes that has as many elements on both sides.
static bool matchAxes(ArrayRef<int64_t> before, ArrayRef<int64_t> after,
                      const CutPlan &plan, Cuts &from, Cuts &to) {
  while (ShapedType::getNumElements(before) > 1) {
    size_t taken = 0, given = 0;
    for (int64_t left = 1, right = 1; left == 1 || left != right;) {
      if (left <= right)
        left *= before[taken++];
      else
        right *= after[given++];
    }
    std::optional<Segments> source = merge(before.take_front(taken), plan);
    std::optional<Segments> result = merge(after.take_front(given), plan);
    if (!source || !result)
      return false;
    from.push_back(*source);
    to.push_back(*result);
    before = before.drop_front(taken);
    after = after.drop_front(given);
  }
  return true;
}

std::optional<Regrouping> Regrouping::find(Operation *op, const CutPlan &plan) {
  Type source = op->getOperand(0).getType(), type = op->getResult(0).getType();
  Regrouping found;
  found.result = plan.get(type);
  if (isa<ReshapeOp>(op)) {
    if (!matchAxes(getTileShape(source), getTileShape(type), plan, found.from,
                   found.to))
      return std::nullopt;
  } else {
    found.from = plan.get(source);
    found.to = found.result;
  }
  if (auto extract = dyn_cast<ExtractOp>(op)) {
    unsigned axis = found.ownAxis = extract.getAxis();
    auto start = int64_t(extract.getStart());
    int64_t step = found.step = int64_t(extract.getStep());
    if (step < 0 || found.from[axis].back().size % step)
      return std::nullopt;
    found.phase = start % step;
    for (Segment &each : found.from[axis])
      each = {each.start / step, each.size / step,
              (each.count - found.phase + step - 1) / step};
    found.to[axis] = shift(found.to[axis], start / step);
  } else if (auto concat = dyn_cast<ConcatOp>(op)) {
    unsigned axis = found.ownAxis = concat.getAxis();
    Segments second = plan.get(concat.getSecond().getType().getDimSize(axis));
    found.joined = {found.from[axis].size(), second.size()};
    found.from[axis].append(shift(second, getTileShape(source)[axis]));
  }

  for (auto [from, to] : llvm::zip(found.from, found.to))
    for (const Segment &wanted : to) {
      // Taking a block out may cross warps, as shared memory does only once.
      constexpr int mostBlocks = 4;
      if (int budget = mostBlocks; !fitsBudget(from, wanted, budget))
        return std::nullopt;
    }
  return found;
}

bool Regrouping::movesNothing() const {
  for (auto [before, after] : llvm::zip(from, to))
    for (const Segment &wanted : after)
      if (const Segment *holder = findHolder(before, wanted);
          !holder || holder->size != wanted.size)
        return false;
  return step == 1;
}

/// The tile of `wanted`, where `getTile` gives that of each of `from`.
static Value gatherBlocks(ArrayRef<Segment> from, Segment wanted, unsigned axis,
                          function_ref<Value(size_t)> getTile,
                          CompositeBuilder &builder) {
  if (const Segment *holder = findHolder(from, wanted)) {
    Value tile = getTile(holder - from.begin());
    if (holder->size == wanted.size)
      return tile;
    SmallVector<int64_t> blocks(getTileShape(tile.getType()));
    blocks[axis] = wanted.size;
    blocks.insert(blocks.begin() + axis, holder->size / wanted.size);
    return builder.slice(builder.reshape(tile, blocks), axis,
                         (wanted.start - holder->start) / wanted.size);
  }
  auto [low, high] = halve(wanted);
  Value first = gatherBlocks(from, low, axis, getTile, builder);
  Value second =
      high.count ? gatherBlocks(from, high, axis, getTile, builder) : first;
  SmallVector<int64_t> shape(getTileShape(first.getType()));
  shape[axis] = wanted.size;
  return ConcatOp::create(
      builder, RankedTensorType::get(shape, getElementTypeOrSelf(first)), first,
      second, axis);
}

SmallVector<Value> Regrouping::apply(ArrayRef<SmallVector<Value>> operands,
                                     CompositeBuilder &builder) const {
  SmallVector<Value> tiles = operands.front();
  if (!joined.empty()) {
    tiles.clear();
    size_t inner = countParts(ArrayRef(from).drop_front(ownAxis + 1));
    for (size_t outer :
         llvm::seq(countParts(ArrayRef(from).take_front(ownAxis))))
      for (auto [parts, count] : llvm::zip(operands, joined))
        llvm::append_range(
            tiles, ArrayRef(parts).slice(outer * count * inner, count * inner));
  }
  for (auto [tile, part] : llvm::zip(tiles, getParts(from))) {
    SmallVector<int64_t> shape = getShape(part);
    if (step > 1)
      shape.insert(shape.begin() + ownAxis + 1, step);
    tile = builder.reshape(tile, shape);
    if (step > 1)
      tile = builder.slice(tile, ownAxis + 1, phase);
  }

  for (unsigned axis = 0; axis < from.size(); ++axis) {
    size_t inner = countParts(ArrayRef(from).drop_front(axis + 1));
    SmallVector<Value> regrouped;
    for (size_t first = 0; first < tiles.size();
         first += from[axis].size() * inner)
      for (const Segment &wanted : to[axis])
        for (size_t i : llvm::seq(inner))
          regrouped.push_back(gatherBlocks(
              from[axis], wanted, axis,
              [&](size_t number) { return tiles[first + number * inner + i]; },
              builder));
    tiles = std::move(regrouped);
  }
  for (auto [tile, part] : llvm::zip(tiles, getParts(result)))
    tile = builder.reshape(tile, getShape(part));
  return tiles;
}
