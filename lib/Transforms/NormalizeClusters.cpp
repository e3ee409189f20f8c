//===- NormalizeClusters.cpp - What sharing memory with peers asks for ----===//

#include "Normalization.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Clusters.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/TileBuilder.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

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
  TileBuilder builder(view);
  auto blocks = int64_t(kernel.getClusterSize());
  AssertOp::create(builder, builder.compare(ult, view.getPeer(), blocks),
                   "the peer's rank is below " + std::to_string(blocks),
                   Value(), FaultKind::OutOfBounds);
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
  auto blocks = int64_t(kernel.getClusterSize());
  if (blocks == 1) {
    for (ViewOp view : views)
      view.getPeerMutable().clear();
    kernel.walk([](BarrierOp barrier) { barrier.setCluster(false); });
    return success();
  }

  TileBuilder builder(kernel.getLoc(),
                      OpBuilder::atBlockBegin(&kernel.front()));
  Value excess = builder.apply<arith::AndIOp>(
      NumProgramsOp::create(builder, builder.getI32Type(), GridAxis::X),
      blocks - 1);
  RequireOp::create(builder, builder.compare(eq, excess, 0),
                    "the grid's x is a multiple of the cluster's " +
                        std::to_string(blocks) + " blocks");
  return success();
}
