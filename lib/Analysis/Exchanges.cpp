//===- Exchanges.cpp - Tiles that only pass through scratch ---------------===//

#include "kernel/Analysis/Exchanges.h"

#include "kernel/Dialect/Buffers.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;

/// Whether each element of `access` is the element of that number in `buffer`.
static bool coversInOrder(AccessOp access, SharedType buffer) {
  if (access.getMask() ||
      buffer.getShape() !=
          ArrayRef(getElementCount(access.getPointer().getType())))
    return false;
  Value index = getIndices(access)[0];
  return isTile(index.getType()) ? index.getDefiningOp<IotaOp>() &&
                                       getElementBytes(index.getType()) >= 4
                                 : matchPattern(index, m_Zero());
}

Value mlir::kernel::getExchangedValue(LoadOp load) {
  auto buffer = getBuffer(load).getDefiningOp<LocalAllocOp>();
  if (!buffer || !buffer.getScratch() || !coversInOrder(load, buffer.getType()))
    return {};
  SmallVector<Operation *, 1> writers;
  for (Operation *pointers : buffer->getUsers()) {
    if (!isa<LocalPtrOp>(pointers))
      return {};
    llvm::copy_if(pointers->getUsers(), std::back_inserter(writers),
                  [](Operation *user) { return !isa<LoadOp>(user); });
  }
  auto store = writers.size() == 1 ? dyn_cast<StoreOp>(writers[0]) : nullptr;
  if (!store || !coversInOrder(store, buffer.getType()) ||
      getTileShape(store.getValue().getType()) != getTileShape(load.getType()))
    return {};
  Operation *reader = store->getBlock()->findAncestorOpInBlock(*load);
  return reader && store->isBeforeInBlock(reader) ? store.getValue() : Value();
}
