//===- TileBuilder.h - Building arithmetic on tiles tersely ---------------===//

#ifndef KERNEL_DIALECT_TILEBUILDER_H
#define KERNEL_DIALECT_TILEBUILDER_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// Where one operand is a scalar and another a tile, the scalar is splatted.
/// New tiles take the layout of the operands.
class TileBuilder : public ImplicitLocOpBuilder {
public:
  /// Inserts before `op`, at its location.
  explicit TileBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}
  TileBuilder(Location location, const OpBuilder &builder)
      : ImplicitLocOpBuilder(location, builder) {}

  Value constant(Type type, int64_t value);
  Value zero(Type type);
  Value iota(Type like);
  /// `value`, splatted to the shape of `like` if it is a scalar and that a
  /// tile.
  Value spread(Value value, Type like);
  /// Sign-extends or truncates.
  Value resize(Value value, unsigned bits);

  template <typename Op>
  Value apply(Value a, Value b) {
    a = spread(a, b.getType());
    return Op::create(*this, a, spread(b, a.getType()));
  }
  template <typename Op>
  Value apply(Value a, int64_t b) {
    return Op::create(*this, a, constant(a.getType(), b));
  }
  Value compare(arith::CmpIPredicate predicate, Value a, Value b);
  Value compare(arith::CmpIPredicate predicate, Value a, int64_t b);
  Value select(Value condition, Value a, Value b);
  /// A null condition is true.
  Value both(Value a, Value b);
  Value negate(Value condition);

  Value pointer(Value buffer, ValueRange indices, Type like);
  /// As i64 values. The buffer is an argument, a view, a workspace or static.
  Value extent(Value buffer, unsigned dimension);
  Value stride(Value buffer, unsigned dimension);
};

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_TILEBUILDER_H
