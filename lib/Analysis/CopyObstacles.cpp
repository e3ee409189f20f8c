//===- CopyObstacles.cpp - Whether a copy may be asynchronous -------------===//

#include "kernel/Analysis/CopyObstacles.h"

#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

/// Whether `op` lets other blocks, or other kernels, see this block's writes or
/// hand it theirs.
static bool synchronizes(Operation *op, bool writes) {
  if (auto atomic = dyn_cast<AtomicOp>(op))
    return atomic.getOrdering() != Ordering::Relaxed &&
           (writes || atomic.getOrdering() != Ordering::Release);
  auto barrier = dyn_cast<BarrierOp>(op);
  return writes && (isa<GridBarrierOp>(op) ||
                    (barrier && barrier.getCluster() && !barrier.getPlaced()));
}

/// Whether something other than a descriptor store touches `buffer`.
static bool hasOtherAccess(Value buffer) {
  return llvm::any_of(buffer.getUsers(), [](Operation *user) {
    if (isa<ViewOp, TensorMapOp>(user))
      return hasOtherAccess(user->getResult(0));
    return !isa<DescriptorStoreOp, TmaStoreOp, DimOp, StrideOp>(user);
  });
}

std::string mlir::kernel::findCopyObstacle(Value root, bool writes) {
  auto kernel = root.getParentRegion()->getParentOfType<FuncOp>();
  std::string name = "'" + getBufferName(root) + "'";
  if (kernel.getMayAlias())
    return "the kernel's arguments may overlap";
  if (writes && hasOtherAccess(root))
    return "the kernel also touches " + name + " in another way";
  if (!writes && isWritten(root))
    return "the kernel also writes " + name;
  auto find = [&](Operation *op) {
    return synchronizes(op, writes) ? WalkResult::interrupt()
                                    : WalkResult::advance();
  };
  if (kernel.walk(find).wasInterrupted())
    return "the kernel orders its accesses with those of other blocks";
  return "";
}
