//===- Composites.h - Ops that normalization writes in terms of others ----===//

#ifndef KERNEL_DIALECT_COMPOSITES_H
#define KERNEL_DIALECT_COMPOSITES_H

#include "kernel/Dialect/TileBuilder.h"
#include "kernel/Intrinsics/Intrinsics.h"

#include "kernel/Dialect/MatmulEnums.h.inc"

#define GET_OP_CLASSES
#include "kernel/Dialect/Composites.h.inc"

namespace mlir::kernel {

/// A step of the dialect's initialization.
void registerComposites(KernelDialect &dialect);

/// The rules that all ops on a descriptor's box share.
LogicalResult verifyBox(Operation *op, MemRefType buffer, ValueRange origin,
                        RankedTensorType box);

/// Whether normalization leaves no such op.
bool mustBeExpanded(Operation *op);

/// Whether `op` is of the only sort that a normal combiner holds.
bool isScalarArithmetic(Operation *op);
/// Refuses a combiner that holds anything else.
LogicalResult checkCombiners(FuncOp kernel);

/// The type of an operand or the result of a `kernel.intrinsic`.
Type getRegisterType(const Intrinsic::Register &kind, MLIRContext *context);

/// For what comes before or in normalization, where tiles have no layouts.
class CompositeBuilder : public TileBuilder {
public:
  using TileBuilder::TileBuilder;

  /// A scalar is splatted.
  Value reshape(Value tile, ArrayRef<int64_t> shape);
  Value broadcast(Value tile, ArrayRef<int64_t> shape);
  Value slice(Value tile, unsigned axis, int64_t position);
  /// Along a new axis.
  Value stack(ArrayRef<Value> tiles, unsigned axis);
  Value reduce(CombineKind kind, Value tile, unsigned axis);
  /// Each element's coordinate along `axis`.
  Value getPositions(ArrayRef<int64_t> shape, unsigned axis);

  Value bitcast(Value value, Type element);
  /// The integers with the same bits.
  Value getBits(Value value);
  /// Zero-extends or truncates.
  Value resizeUnsigned(Value value, unsigned bits);
  /// Between any two float types, to the nearest value.
  Value convertFloats(Value value, Type element);
  Value floatConstant(Type type, double value);
};

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_COMPOSITES_H
