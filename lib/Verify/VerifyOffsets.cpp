//===- VerifyOffsets.cpp - No buffer is read after being written over -----===//
//
// The allocator reasons about lifetimes. This runs the kernel abstractly
// instead: a write clobbers every other buffer that holds data in those bytes,
// and a clobbered buffer may not be read again until it is made anew.
//
//===----------------------------------------------------------------------===//

#include "Rechecks.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Control.h"
#include "kernel/Dialect/Diagnostics.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;

static int64_t getBegin(LocalAllocOp buffer) {
  return int64_t(buffer.getOffset().value_or(0));
}

static int64_t getEnd(LocalAllocOp buffer) {
  return getBegin(buffer) + getSharedBytes(buffer.getType());
}

namespace {
/// Follows one buffer through the ops of its block that can touch it.
class BufferRun {
public:
  explicit BufferRun(LocalAllocOp buffer) : buffer(buffer) {}

  LogicalResult run() {
    Block *block = buffer->getBlock();
    Operation *first = nullptr, *last = nullptr;
    SmallVector<Operation *> users(buffer->getUsers());
    while (!users.empty()) {
      Operation *user = users.pop_back_val();
      if (getSharedUses(user).empty()) {
        llvm::append_range(users, user->getUsers());
        continue;
      }
      user = block->findAncestorOpInBlock(*user);
      first = !first || user->isBeforeInBlock(first) ? user : first;
      last = !last || last->isBeforeInBlock(user) ? user : last;
    }
    State state;
    for (Operation *op = first; op && op->getPrevNode() != last;
         op = op->getNextNode())
      state = step(op, state);
    return failure(hasFailed);
  }

private:
  struct State {
    bool holdsData = false;
    /// A write to another buffer that has covered some of that data.
    Operation *clobberedBy = nullptr;

    State join(const State &other) const {
      return {holdsData || other.holdsData,
              clobberedBy ? clobberedBy : other.clobberedBy};
    }
    unsigned getLevel() const { return clobberedBy ? 2 : holdsData; }
  };

  State step(Region &region, State state) {
    for (Operation &op : region.getOps())
      state = step(&op, state);
    return state;
  }

  State step(Operation *op, State state) {
    for (const SharedUse &use : getSharedUses(op))
      state = touch(op, use, state);
    Control control = Control::of(op);
    if (!control.isLoop()) {
      // A state only gets worse, so to skip every region adds nothing.
      State after = state;
      for (Region *region : control.regions)
        after = after.join(step(*region, state));
      return after;
    }
    // A loop that has seen as bad a state is finished.
    auto [entry, isNew] = heads.try_emplace(op, state);
    State head = entry->second;
    while (std::exchange(isNew, false) || state.getLevel() > head.getLevel()) {
      heads[op] = head = state = head.join(state);
      for (Region *region : control.regions)
        state = step(*region, state);
    }
    return head;
  }

  State touch(Operation *access, const SharedUse &use, State state) {
    LocalAllocOp other = use.buffer;
    if (other == buffer) {
      if (state.clobberedBy && use.reads && !std::exchange(hasFailed, true))
        explain(access, state.clobberedBy);
      state.holdsData |= use.writes;
    } else if (state.holdsData && !state.clobberedBy && use.writes &&
               getBegin(other) < getEnd(buffer) &&
               getBegin(buffer) < getEnd(other)) {
      state.clobberedBy = access;
    }
    return state;
  }

  void explain(Operation *read, Operation *clobberedBy) {
    LocalAllocOp other = getSharedUses(clobberedBy).front().buffer;
    InFlightDiagnostic error = report(
        read->getLoc(), Tag::Overlap,
        llvm::formatv(
            "'{0}' is still live, but shares bytes {1} to {2} with '{3}'",
            getBufferName(buffer), std::max(getBegin(buffer), getBegin(other)),
            std::min(getEnd(buffer), getEnd(other)) - 1, getBufferName(other)));
    error.attachNote(clobberedBy->getLoc())
        << "this " << clobberedBy->getName().stripDialect()
        << " writes over it";
    error.attachNote(buffer.getLoc())
        << "let --kernel-allocate-shared choose the offsets";
  }

  LocalAllocOp buffer;
  DenseMap<Operation *, State> heads;
  bool hasFailed = false;
};
} // namespace

LogicalResult mlir::kernel::verifyOffsets(FuncOp kernel) {
  SmallVector<LocalAllocOp> buffers;
  kernel.walk([&](LocalAllocOp buffer) { buffers.push_back(buffer); });
  llvm::sort(buffers, [](LocalAllocOp a, LocalAllocOp b) {
    return getBegin(a) < getBegin(b);
  });
  DenseSet<Operation *> sharing;
  int64_t end = 0;
  for (auto [i, buffer] : llvm::enumerate(buffers)) {
    if (getBegin(buffer) < end ||
        (i + 1 < buffers.size() && getBegin(buffers[i + 1]) < getEnd(buffer)))
      sharing.insert(buffer);
    end = std::max(end, getEnd(buffer));
  }
  auto verify = [&](LocalAllocOp buffer) -> WalkResult {
    if (sharing.contains(buffer) && failed(BufferRun(buffer).run()))
      return failure();
    if (getBegin(buffer) % getBufferAlignment(buffer))
      return report(buffer.getLoc(), Tag::MisalignedVector,
                    "the offset of '" + getBufferName(buffer) +
                        "' is not a multiple of " +
                        Twine(getBufferAlignment(buffer)));
    return success();
  };
  return failure(kernel.walk(verify).wasInterrupted());
}
