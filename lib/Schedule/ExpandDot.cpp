//===- ExpandDot.cpp - Matmuls without the tensor cores -------------------===//
//
// Both operands go to scratch, and a loop over K adds the outer product of a
// column of `a` and a row of `b`. Those are ordinary ops, so they get their
// layouts, vectors and barriers as any others do.
//
//===----------------------------------------------------------------------===//

#include "Exchange.h"
#include "Steps.h"
#include "kernel/Dialect/Matmuls.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::kernel;

/// An operand as a number of the accumulator's type.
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
  Matmul matmul(dot);
  Exchange builder(dot, dot->getParentOfType<FuncOp>().getNumWarps());
  auto save = [&](const MatmulOperand &operand) {
    Type type = operand.tile.getType();
    Value buffer =
        builder.allocate(getElementCount(type), operand.getElementType());
    builder.store(buffer, builder.iota(type), operand.tile);
    return buffer;
  };
  Value a = save(matmul.a), b = save(matmul.b);

  Type i32 = builder.getI32Type();
  Value first = builder.constant(i32, 0);
  Value end = builder.constant(i32, matmul.k);
  auto loop = scf::ForOp::create(builder, first, end, builder.constant(i32, 1),
                                 matmul.c);
  builder.setInsertionPointToStart(loop.getBody());
  auto spread = [&](const MatmulOperand &operand, Value buffer,
                    ArrayRef<int64_t> shape) -> Value {
    Value outer = builder.apply<arith::MulIOp>(
        builder.iota(RankedTensorType::get(shape, i32)), operand.at(1, 0));
    Value inner =
        builder.apply<arith::MulIOp>(loop.getInductionVar(), operand.at(0, 1));
    Value line =
        builder.load(buffer, builder.apply<arith::AddIOp>(outer, inner));
    return builder.createOrFold<BroadcastOp>(dot.getType(),
                                             widen(line, dot, builder));
  };
  Value column = spread(matmul.a, a, {matmul.m, 1});
  Value row = spread(matmul.b, b, {1, matmul.n});
  Value accumulator = loop.getRegionIterArg(0);
  if (isIndices(dot.getType()))
    accumulator = builder.apply<arith::AddIOp>(
        builder.apply<arith::MulIOp>(column, row), accumulator);
  else
    accumulator = math::FmaOp::create(builder, column, row, accumulator);
  scf::YieldOp::create(builder, accumulator);
  dot.replaceAllUsesWith(loop.getResult(0));
  dot.erase();
}
