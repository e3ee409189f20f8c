//===- Guards.cpp - Checking an index on the device -----------------------===//

#include "Bounds.h"
#include "kernel/Dialect/Buffers.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

namespace {
/// Builds the condition that none of the adds and multiplies that directly form
/// an index has overflowed. A wrapped index could land inside the buffer.
class OverflowTest {
public:
  OverflowTest(TileBuilder &builder, SymbolicValues &values)
      : builder(builder), values(values) {}

  /// Of the shape of `index`, or a scalar; null if nothing can overflow.
  Value build(Value index, unsigned depth = 0) {
    Operation *op = index.getDefiningOp();
    constexpr unsigned deepest = 64;
    if (auto found = known.find(index); found != known.end())
      return found->second;
    if (!op || depth > deepest)
      return {};
    Value exact;
    if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
      exact = build(op->getOperand(0), depth + 1);
      exact = builder.both(exact, build(op->getOperand(1), depth + 1));
      exact = builder.both(exact, testOne(op));
    } else if (isa<arith::ExtSIOp, SplatOp>(op)) {
      exact = build(op->getOperand(0), depth + 1);
    } else if (isa<ReshapeOp, BroadcastOp, TransposeOp>(op)) {
      exact = build(op->getOperand(0), depth + 1);
      if (exact && isTile(exact.getType())) {
        Operation *clone = builder.clone(*op);
        clone->setOperand(0, exact);
        exact = clone->getResult(0);
        exact.setType(getBooleansLike(index.getType()));
      }
    }
    return known[index] = exact;
  }

  /// As `build`, for an index that is also tested for its sign. That test
  /// catches the overflow of a last add of something that is not negative.
  Value buildIfNotNegative(Value index) {
    auto sum = index.getDefiningOp<arith::AddIOp>();
    Term element = values.getAnyElement(index.getType());
    if (!sum || llvm::all_of(sum->getOperands(), [&](Value operand) {
          return values.get(operand, element)->range.low < 0;
        }))
      return build(index);
    Value first = build(sum.getLhs());
    return builder.both(first, build(sum.getRhs()));
  }

private:
  bool mayOverflow(Operation *op, unsigned bits) {
    Term element = values.getAnyElement(op->getResult(0).getType());
    Term a = values.get(op->getOperand(0), element);
    Term b = values.get(op->getOperand(1), element);
    Term exact = isa<arith::AddIOp>(op)   ? a + b
                 : isa<arith::SubIOp>(op) ? a - b
                                          : a * b;
    return !Interval::ofSigned(bits).contains(exact->range);
  }

  Value testOne(Operation *op) {
    Value a = op->getOperand(0), b = op->getOperand(1),
          result = op->getResult(0);
    unsigned bits = getElementTypeOrSelf(result).getIntOrFloatBitWidth();
    if (bits == 1 || !mayOverflow(op, bits))
      return {};
    if (isa<arith::MulIOp>(op)) {
      Value high = arith::MulSIExtendedOp::create(builder, a, b).getHigh();
      return builder.compare(eq, high,
                             builder.apply<arith::ShRSIOp>(result, bits - 1));
    }
    // Without overflow, the result moves from `a` the way that `b`'s sign says.
    Value moved =
        builder.compare(isa<arith::AddIOp>(op) ? slt : sgt, result, a);
    return builder.compare(eq, moved, builder.compare(slt, b, 0));
  }

  TileBuilder &builder;
  SymbolicValues &values;
  DenseMap<Value, Value> known;
};
} // namespace

/// `value` in the width that it was computed in.
static Value getNarrowest(Value value) {
  while (auto widening = value.getDefiningOp<arith::ExtSIOp>()) {
    if (!isIndices(widening.getIn().getType()))
      break;
    value = widening.getIn();
  }
  return value;
}

/// That `index` is in [0, `extent`), and was formed without overflow. A
/// pointer's index is mostly one 64-bit scalar plus a narrow tile. The scalar
/// then moves into the bounds, so that each element costs two narrow
/// comparisons.
static Value testIndex(Value index, Value extent, TileBuilder &builder,
                       SymbolicValues &values) {
  Value low = builder.constant(extent.getType(), 0),
        high = builder.apply<arith::SubIOp>(extent, 1);
  OverflowTest overflow(builder, values);
  Value tile = getNarrowest(index), isExact;
  auto sum = tile.getDefiningOp<arith::AddIOp>();
  auto splat = sum ? sum.getRhs().getDefiningOp<SplatOp>() : nullptr;
  if (splat && splat.getSource().getType().isInteger(64) &&
      getNarrowest(sum.getLhs()) != sum.getLhs()) {
    // No buffer is so large that a base past these could be brought back into
    // it.
    constexpr int64_t reach = int64_t(1) << 61;
    Value base = builder.apply<arith::MaxSIOp>(
        builder.apply<arith::MinSIOp>(splat.getSource(), reach), -reach);
    low = builder.apply<arith::SubIOp>(low, base);
    high = builder.apply<arith::SubIOp>(
        builder.apply<arith::MinSIOp>(high, reach / 2), base);
    tile = getNarrowest(sum.getLhs());
    isExact = overflow.build(splat.getSource());
    isExact = builder.both(isExact, overflow.build(tile));
  } else {
    isExact = overflow.buildIfNotNegative(tile);
  }

  unsigned bits = getElementTypeOrSelf(tile).getIntOrFloatBitWidth();
  if (bits < 64) {
    low = builder.apply<arith::MaxSIOp>(low, llvm::minIntN(bits));
    high = builder.apply<arith::MinSIOp>(high, llvm::maxIntN(bits));
    isExact = builder.both(builder.compare(sle, low, high), isExact);
  }
  Value inside = builder.compare(sge, tile, builder.resize(low, bits));
  inside = builder.both(inside,
                        builder.compare(sle, tile, builder.resize(high, bits)));
  return builder.both(inside, isExact);
}

/// Runs a copy of `access` where `isSafe`, and moves it to where not.
static void bypassWhere(Value isSafe, AccessOp access, TileBuilder &builder) {
  auto branch = scf::IfOp::create(builder, access->getResultTypes(), isSafe,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  access->replaceAllUsesWith(branch);
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, builder.clone(*access)->getResults());
  builder.setInsertionPointToEnd(branch.elseBlock());
  access->moveBefore(scf::YieldOp::create(builder, access->getResults()));
  builder.setInsertionPoint(access);
}

void mlir::kernel::insertGuards(AccessOp access, ArrayRef<unsigned> dimensions,
                                SymbolicValues &values) {
  TileBuilder builder(access);
  Type type = access.getPointer().getType();
  Value buffer = getBuffer(access);
  auto test = [&](unsigned dimension) {
    Value extent = builder.extent(buffer, dimension);
    return builder.spread(
        testIndex(getIndices(access)[dimension], extent, builder, values),
        type);
  };
  // Where each thread has several elements, most tiles can skip testing each.
  if (getElementCount(type) >
      int64_t(values.getKernel().getNumWarps()) * warpSize) {
    Value inside;
    for (unsigned dimension : dimensions)
      inside = builder.both(inside, test(dimension));
    if (Value isSafe = testWholeTile(inside, builder, values))
      bypassWhere(isSafe, access, builder);
  }

  for (unsigned dimension : dimensions) {
    Value inside = test(dimension), mask = access.getMask();
    Value passes =
        mask ? builder.apply<arith::OrIOp>(inside, builder.negate(mask))
             : inside;
    Value index = builder.spread(getIndices(access)[dimension], type);
    GuardOp::create(builder, passes, index, builder.extent(buffer, dimension),
                    llvm::formatv("{0} leaves dimension {1} of '{2}'",
                                  getAccessNoun(access), dimension,
                                  getBufferName(buffer))
                        .str(),
                    /*cause=*/Value());
    access.getMaskMutable().assign(builder.both(mask, inside));
  }
}
