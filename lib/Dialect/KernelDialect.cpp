//===- KernelDialect.cpp - The dialect's hooks ----------------------------===//

#include "kernel/Dialect/SchedOps.h"

#include "Bytecode.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Target.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::kernel;

#include "kernel/Dialect/KernelDialect.cpp.inc"

void KernelDialect::initialize() {
  registerTypes();
  registerOps();
  registerComposites(*this);
  addInterfaces<VersionedBytecode>();
}

Operation *KernelDialect::materializeConstant(OpBuilder &builder,
                                              Attribute value, Type type,
                                              Location location) {
  return arith::ConstantOp::materialize(builder, value, type, location);
}

/// Other attributes only draw a warning, since 0.1 ignored what it did not
/// know.
LogicalResult KernelDialect::verifyOperationAttribute(Operation *op,
                                                      NamedAttribute named) {
  if (isa<TargetAttr>(named.getValue()) &&
      !(named.getName() == targetAttrName && isa<ModuleOp>(op)))
    return op->emitError() << "a target belongs on the module, as '"
                           << targetAttrName << "'";
  return success();
}

LogicalResult KernelDialect::verifyRegionArgAttribute(Operation *op,
                                                      unsigned region,
                                                      unsigned argument,
                                                      NamedAttribute named) {
  if (named.getName() != alignAttrName)
    return op->emitError() << "unknown argument attribute " << named.getName()
                           << "; did you mean '" << alignAttrName << "'?";
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function || !isa<MemRefType>(function.getArgumentTypes()[argument]))
    return op->emitError() << "'" << alignAttrName
                           << "' belongs on a memref argument";
  auto bytes = dyn_cast<IntegerAttr>(named.getValue());
  if (!bytes || !bytes.getValue().isPowerOf2() ||
      bytes.getValue().isNegative() || bytes.getValue().logBase2() > 30)
    return op->emitError() << "'" << alignAttrName
                           << "' must be a power of two up to 2^30, not "
                           << named.getValue();
  return success();
}

bool mlir::kernel::isElementwise(Operation *op) {
  return isa_and_nonnull<arith::ArithDialect, math::MathDialect>(
             op->getDialect())
             ? !isa<arith::ConstantOp>(op)
             : isa<IntrinsicOp>(op);
}

Location mlir::kernel::getBarrierLocation(Location earlier, Location later) {
  MLIRContext *context = later.getContext();
  return FusedLoc::get(context, {later}, ArrayAttr::get(context, {earlier}));
}

std::optional<std::pair<Location, Location>>
mlir::kernel::getSeparatedAccesses(Operation *barrier) {
  auto fused = dyn_cast<FusedLocWith<ArrayAttr>>(barrier->getLoc());
  if (!fused || fused.getLocations().empty() || fused.getMetadata().empty())
    return std::nullopt;
  auto earlier = dyn_cast<LocationAttr>(fused.getMetadata()[0]);
  if (!earlier)
    return std::nullopt;
  return std::pair(Location(earlier), fused.getLocations().front());
}
