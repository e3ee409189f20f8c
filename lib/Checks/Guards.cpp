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

void mlir::kernel::insertGuard(AccessOp access, unsigned dimension,
                               SymbolicValues &values) {
  TileBuilder builder(access);
  Type type = access.getPointer().getType();
  Value buffer = getBuffer(access), index = getIndices(access)[dimension];
  Value extent = builder.extent(buffer, dimension);
  // The comparison is made in the width that the index was computed in.
  while (auto widening = index.getDefiningOp<arith::ExtSIOp>()) {
    if (!isIndices(widening.getIn().getType()))
      break;
    index = widening.getIn();
  }
  unsigned bits = getElementTypeOrSelf(index).getIntOrFloatBitWidth();
  Value last = builder.apply<arith::SubIOp>(extent, 1);
  if (bits < 64)
    last = builder.resize(
        builder.apply<arith::MinSIOp>(last, llvm::maxIntN(bits)), bits);
  Value inside = builder.compare(sge, index, 0);
  inside = builder.both(inside, builder.compare(sle, index, last));
  inside = builder.both(inside, OverflowTest(builder, values).build(index));
  inside = builder.spread(inside, type);

  Value mask = access.getMask();
  Value passes =
      mask ? builder.apply<arith::OrIOp>(inside, builder.negate(mask)) : inside;
  GuardOp::create(builder, passes, builder.spread(index, type), extent,
                  llvm::formatv("{0} leaves dimension {1} of '{2}'",
                                getAccessNoun(access), dimension,
                                getBufferName(buffer))
                      .str());
  access.getMaskMutable().assign(builder.both(mask, inside));
}
