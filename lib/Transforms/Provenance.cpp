//===- Provenance.cpp - Which buffers a pointer may point into ------------===//

#include "Provenance.h"

#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Diagnostics.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::kernel;

/// Follows one buffer to every value that may refer to it.
static LogicalResult follow(Provenance &provenance, unsigned tag) {
  Value buffer = provenance.buffers[tag];
  SmallVector<Value> pending = {buffer};
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    SmallVector<unsigned, 1> &tags = provenance.tags[value];
    if (!tags.empty() && tags.back() == tag)
      continue;
    tags.push_back(tag);
    constexpr size_t mostChoices = 64;
    if (tags.size() > mostChoices)
      return report(value.getLoc(), Tag::Limit,
                    "a pointer may choose among at most " + Twine(mostChoices) +
                        " buffers");
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      SmallVector<Value, 2> receivers = getReceivers(use);
      if (user->hasTrait<OpTrait::IsTerminator>() &&
          isDefinedInside(buffer, user->getParentOp())) {
        InFlightDiagnostic error =
            report(user->getLoc(), Tag::Unsupported,
                   "a pointer into '" + getBufferName(buffer) +
                       "' leaves the region that made the buffer");
        error.attachNote(buffer.getLoc())
            << "make the buffer before the loop or branch";
        return error;
      }
      if (receivers.empty() && !isa<ViewOp, ViewAtOp>(user) &&
          user->getNumResults() == 1 &&
          isPointerOrBuffer(user->getResult(0).getType()))
        receivers.push_back(user->getResult(0));
      pending.append(receivers);
    }
  }
  return success();
}

FailureOr<Provenance> Provenance::compute(FuncOp kernel) {
  Provenance provenance;
  for (Value argument : kernel.getArguments())
    if (isBuffer(argument.getType()))
      provenance.buffers.push_back(argument);
  kernel.walk([&](Operation *op) {
    if (isa<LocalAllocOp, WorkspaceOp, ViewOp, ViewAtOp, memref::GetGlobalOp>(
            op))
      provenance.buffers.push_back(op->getResult(0));
  });
  for (unsigned tag = 0; tag < provenance.buffers.size(); ++tag)
    if (failed(follow(provenance, tag)))
      return failure();
  return provenance;
}
