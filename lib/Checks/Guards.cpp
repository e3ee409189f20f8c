//===- Guards.cpp - Checking an index on the device -----------------------===//
//
// A guard is a mask and a report. The access stays one op, which layouts,
// vectors and the pipeliner treat as any other masked access:
//
//   load x[i] if m      becomes      inside = 0 <= i < extent, without overflow
//                                    guard inside | !m
//                                    load x[i] if m & inside
//
// Where a vector's first index and the extent are multiples of its width, the
// terms of `inside` do not depend on the position within the vector. So the
// test is exact for each element, and yet is made once for each vector.
//
//===----------------------------------------------------------------------===//

#include "Bounds.h"
#include "OverflowTest.h"
#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Forms.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

/// The most elements, up to a whole vector, that `access` enables together.
static int64_t getUniformWidth(AccessOp access, SymbolicValues &values) {
  AccessPattern pattern(access, values);
  unsigned width = 1U << pattern.getVectorBits().size();
  while (width > 1 && pattern.getMaskShape(width) != MaskShape::Uniform)
    width /= 2;
  return width;
}

/// `value` in the width that it was computed in.
static Value getNarrowest(Value value) {
  while (auto widening = value.getDefiningOp<arith::ExtSIOp>()) {
    if (!isIndices(widening.getIn().getType()))
      break;
    value = widening.getIn();
  }
  return value;
}

/// That `base + tile` is in [0, `extent`), for a 64-bit scalar and a narrow
/// tile. The scalar moves into the bounds, so that each element costs two
/// narrow comparisons. Every clamp is to a power of two, which keeps what
/// divides the bounds.
static Value testNarrow(Value tile, Value base, Value extent,
                        TileBuilder &builder) {
  // No buffer is so large that a base past these could be brought back into it.
  constexpr int64_t reach = int64_t(1) << 61;
  unsigned bits = getElementTypeOrSelf(tile).getIntOrFloatBitWidth();
  base = builder.apply<arith::MaxSIOp>(
      builder.apply<arith::MinSIOp>(base, reach), -reach);
  Value low = builder.apply<arith::SubIOp>(builder.zero(base.getType()), base);
  Value end = builder.apply<arith::SubIOp>(
      builder.apply<arith::MinSIOp>(extent, reach / 2), base);
  low = builder.apply<arith::MaxSIOp>(low, llvm::minIntN(bits));
  end = builder.apply<arith::MinSIOp>(end, -llvm::minIntN(bits));
  Value high = builder.apply<arith::SubIOp>(end, 1);
  Value inside =
      builder.both(builder.compare(slt, low, end),
                   builder.compare(sge, tile, builder.resize(low, bits)));
  return builder.both(inside,
                      builder.compare(sle, tile, builder.resize(high, bits)));
}

namespace {
struct IndexTest {
  /// That the index is in bounds, and was formed without overflow.
  Value passes;
  /// Only the latter, for the report; null if nothing can overflow.
  Value isExact;
};
} // namespace

/// `tests` is how many of the index's elements a thread is expected to test.
static IndexTest testIndex(Value index, Value extent, int64_t tests,
                           OverflowTest &overflow, TileBuilder &builder,
                           SymbolicValues &values) {
  // Moving the bounds costs as much as widening so many tests.
  constexpr int64_t testsThatPay = 8;
  // A pointer that was never moved as a whole adds 0.
  if (auto sum = index.getDefiningOp<arith::AddIOp>())
    if (Term added =
            values.get(sum.getRhs(), values.getAnyElement(sum.getType()));
        added->isConstant() && added->constant == 0 &&
        !hidesOverflow(sum.getRhs(), values))
      index = sum.getLhs();
  Value tile = getNarrowest(index), base;
  if (auto sum = tile.getDefiningOp<arith::AddIOp>();
      sum && getElementTypeOrSelf(sum.getType()).isInteger(64))
    if (auto splat = sum.getRhs().getDefiningOp<SplatOp>();
        splat && getNarrowest(sum.getLhs()) != sum.getLhs()) {
      base = splat.getSource();
      tile = getNarrowest(sum.getLhs());
    }

  Value isValid, isExact;
  if (base) {
    // A sum of these two that wraps is far outside any buffer.
    isExact = overflow.build(base);
    isValid = isExact = builder.both(isExact, overflow.build(tile));
  } else {
    isValid = overflow.buildIfInside(tile);
    isExact = overflow.build(tile);
  }
  bool isNarrow = !getElementTypeOrSelf(tile).isInteger(64);
  Value inside =
      isNarrow && (!base || tests >= testsThatPay)
          ? testNarrow(tile, base ? base : builder.zero(extent.getType()),
                       extent, builder)
          : builder.compare(ult, builder.resize(index, 64), extent);
  return {builder.both(inside, isValid), isExact};
}

/// The `cause` of a guard whose index has `type`; null if it is always 0.
static Value buildCause(Value isExact, Value discarders, Type type,
                        TileBuilder &builder) {
  Value cause;
  if (isExact)
    cause =
        arith::ExtUIOp::create(builder, getLike(type, builder.getI32Type()),
                               builder.spread(builder.negate(isExact), type));
  if (!discarders)
    return cause;
  Value shifted = builder.apply<arith::ShLIOp>(discarders, 1);
  return cause ? builder.apply<arith::OrIOp>(cause, shifted) : shifted;
}

void mlir::kernel::insertGuards(AccessOp access, const GuardRequest &request,
                                SymbolicValues &values, Assume assume) {
  SmallVector<arith::SelectOp> selects;
  Value discarders;
  if (request.selects) {
    auto load = cast<LoadOp>(*access);
    selects = findHidingSelects(load, *request.selects);
    hoistConditions(load, selects);
    if (!selects.empty())
      discarders = buildDiscarders(load, selects, *request.selects);
  }

  TileBuilder builder(access);
  Type type = access.getPointer().getType();
  Value buffer = getBuffer(access);
  std::string name = getBufferName(buffer);
  int64_t width = getUniformWidth(access, values);
  int64_t threads = int64_t(values.getKernel().getNumWarps()) * warpSize;
  OverflowTest overflow(builder, values, [&](Term exact, unsigned bits) {
    return assume(getFittingCondition(exact, bits, request.reached),
                  "the arithmetic for an index of '" + name +
                      "' does not overflow");
  });

  for (unsigned dimension : request.dimensions) {
    Term size = values.getExtent(buffer, dimension);
    Term step = values.getStride(buffer, dimension);
    if (size->is(TermNode::Kind::Variable) && size->isLaunchValue &&
        size->divisor % width != 0 && step->isConstant() && step->constant == 1)
      assume(isZero(remainder(size, Int(width))),
             "'" + name + "' ends with a whole vector");

    Value index = getIndices(access)[dimension];
    Value extent = builder.extent(buffer, dimension);
    auto [inside, isExact] =
        testIndex(index, extent, getElementCount(type) / (width * threads),
                  overflow, builder, values);
    inside = builder.spread(inside, type);
    Value mask = access.getMask();
    Value passes =
        mask ? builder.apply<arith::OrIOp>(inside, builder.negate(mask))
             : inside;
    auto guard =
        GuardOp::create(builder, passes, builder.spread(index, type), extent,
                        llvm::formatv("{0} leaves dimension {1} of '{2}'",
                                      getAccessNoun(access), dimension, name)
                            .str(),
                        buildCause(isExact, discarders, type, builder));
    if (discarders)
      guard->setAttr(selectsAttrName,
                     builder.getArrayAttr(llvm::map_to_vector(
                         selects, [](arith::SelectOp select) {
                           return Attribute(LocationAttr(select.getLoc()));
                         })));
    access.getMaskMutable().assign(builder.both(mask, inside));
  }
}
