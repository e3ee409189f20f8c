//===- VectorAtomics.cpp - The atomics that update several elements -------===//

#include "kernel/Dialect/VectorAtomics.h"

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Target.h"

using namespace mlir;
using namespace mlir::kernel;

/// By the PTX manual's section on `atom`. Each element is updated atomically,
/// and the vector as a whole is not.
int64_t mlir::kernel::getWidestBytes(AccessOp access, bool hasVectorAtomics) {
  auto atomic = dyn_cast<AtomicOp>(*access);
  if (!atomic)
    return widestVectorBytes;
  Type element = getElementTypeOrSelf(atomic.getType());
  if (atomic.getKind() != AtomicKind::Add ||
      isa<SharedType>(getBuffer(access).getType()) ||
      !(element.isF32() || element.isFloat(16)))
    return getElementBytes(element);
  constexpr int64_t wordBytes = 4;
  return hasVectorAtomics ? widestVectorBytes : wordBytes;
}

int64_t mlir::kernel::getWidestBytes(AccessOp access) {
  auto module = access->getParentOfType<ModuleOp>();
  auto target =
      module ? module->getAttrOfType<TargetAttr>(targetAttrName) : nullptr;
  return getWidestBytes(
      access, !target || (target.getFeatures() >> unsigned(vectorAtomics) & 1));
}
