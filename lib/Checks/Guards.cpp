//===- Guards.cpp - Checking an index on the device -----------------------===//

#include "Bounds.h"
#include "OverflowTest.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Clusters.h"
#include "kernel/Dialect/Forms.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

namespace {
struct IndexTest {
  /// That the index is in bounds, and was formed without overflow.
  Value passes;
  /// Only the latter, for the report; null if nothing can overflow.
  Value isExact;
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
static IndexTest testIndex(Value index, Value extent, TileBuilder &builder,
                           SymbolicValues &values) {
  Value low = builder.constant(extent.getType(), 0),
        high = builder.apply<arith::SubIOp>(extent, 1);
  OverflowTest overflow(builder, values);
  Value tile = getNarrowest(index), isExact, isValid;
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
    isValid = isExact = builder.both(isExact, overflow.build(tile));
  } else {
    isValid = overflow.buildIfNotNegative(tile);
    isExact = overflow.build(tile);
  }

  unsigned bits = getElementTypeOrSelf(tile).getIntOrFloatBitWidth();
  if (bits < 64) {
    low = builder.apply<arith::MaxSIOp>(low, llvm::minIntN(bits));
    high = builder.apply<arith::MinSIOp>(high, llvm::maxIntN(bits));
    isValid = builder.both(builder.compare(sle, low, high), isValid);
  }
  Value inside = builder.compare(sge, tile, builder.resize(low, bits));
  inside = builder.both(inside,
                        builder.compare(sle, tile, builder.resize(high, bits)));
  return {builder.both(inside, isValid), isExact};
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
                                SymbolicValues &values) {
  auto load = dyn_cast<LoadOp>(*access);
  HidingSelects hiding;
  if (request.mayDiscard) {
    hiding = findHidingSelects(load, Reach::Broadcasts);
    hoistConditions(load, hiding.selects);
  }

  TileBuilder builder(access);
  Type type = access.getPointer().getType();
  Value buffer = getBuffer(access);
  auto test = [&](unsigned dimension) {
    Value extent = builder.extent(buffer, dimension);
    IndexTest result =
        testIndex(getIndices(access)[dimension], extent, builder, values);
    result.passes = builder.spread(result.passes, type);
    return result;
  };
  // Where each thread has several elements, most tiles can skip testing each.
  // They can also skip the reductions that find out which copies are used. No
  // cluster barrier could stand between the two arms, though.
  bool isLarge = getElementCount(type) >
                 int64_t(values.getKernel().getNumWarps()) * warpSize;
  Value isSafe;
  if ((isLarge || hiding.followBroadcast) &&
      !isSharedWithPeers(getRoot(buffer))) {
    for (unsigned dimension : request.dimensions)
      isSafe = builder.both(isSafe, test(dimension).passes);
    if (isTile(type))
      isSafe = testWholeTile(isSafe, builder, values);
    if (isSafe)
      bypassWhere(isSafe, access, builder);
  }

  Value discarders;
  if (!hiding.selects.empty())
    discarders = buildDiscarders(
        load,
        (isSafe ? load->getParentOp() : load.getOperation())->getResult(0),
        hiding.selects,
        isSafe || request.isSuspect ? Reach::Broadcasts : Reach::Gathers);

  for (unsigned dimension : request.dimensions) {
    auto [inside, isExact] = test(dimension);
    Value mask = access.getMask();
    Value passes =
        mask ? builder.apply<arith::OrIOp>(inside, builder.negate(mask))
             : inside;
    Value index = builder.spread(getIndices(access)[dimension], type);
    Value cause = buildCause(isExact, discarders, type, builder);
    auto guard = GuardOp::create(
        builder, passes, index, builder.extent(buffer, dimension),
        llvm::formatv("{0} leaves dimension {1} of '{2}'",
                      getAccessNoun(access), dimension, getBufferName(buffer))
            .str(),
        cause);
    if (discarders)
      guard->setAttr(selectsAttrName,
                     builder.getArrayAttr(llvm::map_to_vector(
                         hiding.selects, [](arith::SelectOp select) {
                           return Attribute(LocationAttr(select.getLoc()));
                         })));
    access.getMaskMutable().assign(builder.both(mask, inside));
  }
}
