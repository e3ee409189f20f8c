//===- WaitLoops.cpp - Loops that wait on a plain load --------------------===//
//
// `while load(flag) == 0` waits for another block. A plain load could be
// hoisted out of the loop, or be served by the same cache line for ever, and
// the threads of a block could disagree about it. So a load from global memory
// that decides whether a `while` goes on is made volatile, if the kernel writes
// its buffer or if nothing else could end the loop. A search of a table that
// the kernel only reads keeps its plain loads.
//
//===----------------------------------------------------------------------===//

#include "Normalization.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Aliasing.h"
#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// What the values inside a loop are computed from, over all iterations.
class Dependences {
public:
  explicit Dependences(scf::WhileOp loop) {
    loop.walk([&](Operation *op) {
      for (OpOperand &operand : op->getOpOperands())
        add(operand, loop);
    });
  }

  SetVector<Value> getSlice(Value value) const {
    SetVector<Value> slice;
    slice.insert(value);
    for (size_t i = 0; i < slice.size(); ++i)
      slice.insert_range(sources.lookup(slice[i]));
    return slice;
  }

private:
  void add(OpOperand &operand, Operation *loop) {
    SmallVector<Value, 2> affected = getReceivers(operand);
    Operation *user = operand.getOwner();
    if (user->hasTrait<OpTrait::IsTerminator>())
      user = user->getParentOp();
    // The bounds or the condition of an inner op decide all that it gives.
    if (affected.empty() && user != loop) {
      llvm::append_range(affected, user->getResults());
      for (Region &region : user->getRegions())
        llvm::append_range(affected, region.getArguments());
    }
    for (Value value : affected)
      sources[value].push_back(operand.get());
  }

  DenseMap<Value, SmallVector<Value, 2>> sources;
};
} // namespace

/// Whether the loop works on a value in `slice` from one iteration to the next.
static bool carriesState(scf::WhileOp loop, const SetVector<Value> &slice,
                         const Dependences &dependences) {
  return llvm::any_of(getCarried(loop), [&](const Carried &carried) {
    auto increments = getIncrements(carried);
    return slice.contains(carried.argument) &&
           !(increments && increments->empty()) &&
           dependences.getSlice(carried.next).contains(carried.argument);
  });
}

static void keepWait(scf::WhileOp loop, FuncOp kernel) {
  Dependences dependences(loop);
  SetVector<Value> slice =
      dependences.getSlice(loop.getConditionOp().getCondition());
  DenseSet<Value> writtenInside;
  loop.walk([&](AccessOp access) {
    if (writes(access))
      writtenInside.insert(getRoot(getBuffer(access)));
  });

  bool canEndOtherwise = carriesState(loop, slice, dependences);
  SmallVector<LoadOp> loads;
  for (Value value : slice) {
    auto access = value.getDefiningOp<AccessOp>();
    if (!access || !loop->isAncestor(access))
      continue;
    Value root = getRoot(getBuffer(access));
    auto load = dyn_cast<LoadOp>(*access);
    bool isPlain = load && !load.getIsVolatile();
    canEndOtherwise |= !isPlain || writtenInside.contains(root);
    if (isPlain && isa<MemRefType>(root.getType()))
      loads.push_back(load);
  }

  for (LoadOp load : loads)
    if (!canEndOtherwise || mayOverlap(getRoot(getBuffer(load))) ||
        isWritten(getRoot(getBuffer(load))))
      load.setIsVolatile(true);
  if (canEndOtherwise || loads.empty())
    return;
  InFlightDiagnostic warning =
      emitWarning(loads.front().getLoc())
      << "a loop waits on this plain load of '"
      << getBufferName(getBuffer(loads.front()))
      << "', which is made volatile but orders no other access";
  warning.attachNote(loop.getLoc())
      << "wait on an atomic that acquires, if the block then reads what "
         "another has written; otherwise mark the load volatile";
}

void mlir::kernel::keepWaits(FuncOp kernel) {
  kernel.walk([&](scf::WhileOp loop) { keepWait(loop, kernel); });
}
