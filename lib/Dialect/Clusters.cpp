//===- Clusters.cpp - Which memory a cluster's blocks share ---------------===//

#include "kernel/Dialect/Clusters.h"

#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

Value mlir::kernel::getPeer(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewOp>()) {
    if (view.getPeer())
      return view.getPeer();
    buffer = view.getSource();
  }
  return {};
}

bool mlir::kernel::isSharedWithPeers(Value root) {
  SmallVector<Value> pending = {root};
  while (isa<SharedType>(root.getType()) && !pending.empty()) {
    for (Operation *user : pending.pop_back_val().getUsers()) {
      auto view = dyn_cast<ViewOp>(user);
      if (view && view.getPeer())
        return true;
      if (view)
        pending.push_back(view);
    }
  }
  return false;
}

SmallVector<AccessOp> mlir::kernel::getClusterAccesses(Operation *op) {
  SmallVector<AccessOp> accesses;
  DenseMap<Value, bool> isShared;
  op->walk([&](AccessOp access) {
    auto [entry, isNew] = isShared.try_emplace(getRoot(getBuffer(access)));
    if (isNew)
      entry->second = isSharedWithPeers(entry->first);
    if (entry->second)
      accesses.push_back(access);
  });
  return accesses;
}
