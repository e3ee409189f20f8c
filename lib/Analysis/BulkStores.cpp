//===- BulkStores.cpp - Whether two bulk stores can meet ------------------===//

#include "kernel/Analysis/BulkStores.h"

#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

/// The launcher sees to that for a written argument.
static bool keepsElementsApart(Value buffer, SymbolicValues &values) {
  if (!buffer.getDefiningOp<ViewOp>())
    return true;
  for (unsigned inner = 1; inner < getBufferShape(buffer.getType()).size();
       ++inner)
    if (!atMost(values.getExtent(buffer, inner) *
                    values.getStride(buffer, inner),
                values.getStride(buffer, inner - 1))
             ->isTrue())
      return isRowMajor(buffer.getType());
  return true;
}

/// An author's barrier orders even `unordered` stores, and might lie between.
static bool mayInterleave(TmaStoreOp earlier, TmaStoreOp later) {
  auto find = [](BarrierOp barrier) {
    return barrier.getPlaced() ? WalkResult::advance()
                               : WalkResult::interrupt();
  };
  return earlier.getUnordered() && later.getUnordered() &&
         !later->getParentOfType<FuncOp>().walk(find).wasInterrupted();
}

bool mlir::kernel::mayMeet(TmaStoreOp earlier, TmaStoreOp later, bool wentRound,
                           SymbolicValues &values) {
  TensorMapOp first = getTensorMap(earlier.getMap());
  TensorMapOp second = getTensorMap(later.getMap());
  Value buffer = first.getBuffer();
  if (getRoot(buffer) != getRoot(second.getBuffer()) ||
      mayInterleave(earlier, later))
    return false;
  if (wentRound || buffer != second.getBuffer() ||
      !keepsElementsApart(buffer, values))
    return true;
  for (auto [from, to, before, after] :
       llvm::zip(earlier.getOrigin(), later.getOrigin(), first.getTile(),
                 second.getTile())) {
    // Neither origin is negative, so a gap that is known modulo 2^32 is known.
    Term gap = wrap(stripWraps(values.get(to) - values.get(from), 32), 32);
    if (gap->range.low >= before || gap->range.high <= -after)
      return false;
  }
  return true;
}
