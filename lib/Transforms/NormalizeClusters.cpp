//===- NormalizeClusters.cpp - What sharing memory with peers asks for ----===//

#include "Normalization.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Clusters.h"
#include "kernel/Dialect/Diagnostics.h"

using namespace mlir;
using namespace mlir::kernel;

/// A peer's copy of the buffer must exist wherever that peer has got to, so
/// each is made once, as the kernel starts.
static LogicalResult hoistBuffer(ViewOp view, FuncOp kernel) {
  Operation *buffer = getRoot(view).getDefiningOp();
  for (Operation *around = buffer; around != kernel;
       around = around->getParentOp()) {
    if (!isLoop(around))
      continue;
    InFlightDiagnostic error =
        report(view.getLoc(), Tag::Unsupported,
               "a peer's '" + getBufferName(buffer->getResult(0)) +
                   "' cannot be viewed, since each iteration makes a new one");
    error.attachNote(buffer->getLoc()) << "make the buffer before the loop";
    return error;
  }
  buffer->moveBefore(&kernel.front(), kernel.front().begin());
  return success();
}

static LogicalResult checkPeer(ViewOp view, FuncOp kernel) {
  if (getPeer(view.getSource()))
    return report(view.getLoc(), Tag::Unsupported,
                  "a peer's memory has no peers; view the block's own buffer");
  return hoistBuffer(view, kernel);
}

LogicalResult mlir::kernel::checkClusters(FuncOp kernel) {
  SmallVector<ViewOp> views;
  kernel.walk([&](ViewOp view) {
    if (view.getPeer())
      views.push_back(view);
  });
  for (ViewOp view : views)
    if (failed(checkPeer(view, kernel)))
      return failure();

  // A block on its own needs nothing of the target.
  if (kernel.getClusterSize() == 1) {
    for (ViewOp view : views)
      view.getPeerMutable().clear();
    kernel.walk([](BarrierOp barrier) { barrier.setCluster(false); });
  }
  return success();
}
