//===- ExpandDot.cpp - Products without the tensor cores ------------------===//
//
// Both factors go to scratch, and a loop over K adds the outer product of a
// column of `a` and a row of `b`. Those are ordinary ops, so they get their
// layouts, vectors and barriers as any others do.
//
//===----------------------------------------------------------------------===//

#include "Exchange.h"
#include "Steps.h"
#include "kernel/Dialect/Products.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::kernel;

/// An operand as a number of the sums' type.
static Value widen(Value tile, DotOp dot, Exchange &builder) {
  Type type = getLike(tile.getType(), dot.getType().getElementType());
  if (dot.getTf32()) {
    constexpr int64_t keptBits = -(1 << 13);
    Value bits = arith::BitcastOp::create(
        builder, getLike(type, builder.getI32Type()), tile);
    return arith::BitcastOp::create(
        builder, type, builder.apply<arith::AndIOp>(bits, keptBits));
  }
  if (type == tile.getType())
    return tile;
  if (isIndices(type))
    return arith::ExtSIOp::create(builder, type, tile);
  return arith::ExtFOp::create(builder, type, tile);
}

void mlir::kernel::expandDot(DotOp dot) {
  Product product(dot);
  Exchange builder(dot, dot->getParentOfType<FuncOp>().getNumWarps());
  auto save = [&](const Factor &factor) {
    Type type = factor.tile.getType();
    Value buffer =
        builder.allocate(getElementCount(type), factor.getElementType());
    builder.store(buffer, builder.iota(type), factor.tile);
    return buffer;
  };
  Value a = save(product.a), b = save(product.b);

  Type i32 = builder.getI32Type();
  Value first = builder.constant(i32, 0);
  Value end = builder.constant(i32, product.k);
  auto loop = scf::ForOp::create(builder, first, end, builder.constant(i32, 1),
                                 product.c);
  builder.setInsertionPointToStart(loop.getBody());
  auto spread = [&](const Factor &factor, Value buffer,
                    ArrayRef<int64_t> shape) -> Value {
    Value outer = builder.apply<arith::MulIOp>(
        builder.iota(RankedTensorType::get(shape, i32)), factor.at(1, 0));
    Value depth =
        builder.apply<arith::MulIOp>(loop.getInductionVar(), factor.at(0, 1));
    Value line =
        builder.load(buffer, builder.apply<arith::AddIOp>(outer, depth));
    return builder.createOrFold<BroadcastOp>(dot.getType(),
                                             widen(line, dot, builder));
  };
  Value column = spread(product.a, a, {product.m, 1});
  Value row = spread(product.b, b, {1, product.n});
  Value sums = loop.getRegionIterArg(0);
  if (isIndices(dot.getType()))
    sums = builder.apply<arith::AddIOp>(
        builder.apply<arith::MulIOp>(column, row), sums);
  else
    sums = math::FmaOp::create(builder, column, row, sums);
  scf::YieldOp::create(builder, sums);
  dot.replaceAllUsesWith(loop.getResult(0));
  dot.erase();
}
