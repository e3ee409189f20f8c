//===- ThreadBeliefs.cpp - Which threads can touch one byte ---------------===//

#include "Beliefs.h"

#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;

static Reach getReach(uint32_t a, uint32_t b) {
  if (a == b)
    return Reach::None;
  return a / warpSize == b / warpSize ? Reach::Warp : Reach::Block;
}

static int64_t getBytes(AccessOp access) {
  return getElementBytes(getBufferElement(getBuffer(access).getType()));
}

static bool isShared(AccessOp access) {
  return isa<SharedType>(getBuffer(access).getType());
}

ThreadBeliefs::Run ThreadBeliefs::record(AccessOp access,
                                         const Places &places) const {
  LinearLayout layout =
      getLayout(access.getPointer().getType(), run.launch.kernel.getNumWarps());
  uint32_t copies = runsInOwnersOnly(access) ? 0 : layout.getCopyBits();
  std::vector<Touch> touches;
  for (uint32_t element = 0; element < places.offsets.size(); ++element)
    if (places.isEnabled[element]) {
      uint32_t owner = layout.findThread(element);
      touches.push_back({places.getAddress(element), owner, owner | copies});
    }
  llvm::sort(touches, [](Touch a, Touch b) { return a.address < b.address; });

  Run recorded = {SmallVector<Iteration, 2>(run.getLoops()), {}};
  for (Touch touch : touches) {
    if (recorded.touches.empty() ||
        recorded.touches.back().address != touch.address)
      recorded.touches.push_back(touch);
    Touch &all = recorded.touches.back();
    all.lowest = std::min(all.lowest, touch.lowest);
    all.highest = std::max(all.highest, touch.highest);
  }
  return recorded;
}

ThreadBeliefs::Conflict ThreadBeliefs::findFarthest(const Run &earlier,
                                                    int64_t earlierBytes,
                                                    const Run &later,
                                                    int64_t laterBytes) {
  Conflict farthest;
  ArrayRef<Touch> rest = later.touches;
  for (const Touch &a : earlier.touches) {
    rest = rest.drop_while(
        [&](const Touch &b) { return b.address + laterBytes <= a.address; });
    for (const Touch &b : rest) {
      if (b.address >= a.address + earlierBytes)
        break;
      for (auto [x, y] :
           {std::pair(a.lowest, b.highest), std::pair(a.highest, b.lowest)})
        if (getReach(x, y) > farthest.reach)
          farthest = {getReach(x, y), std::max(a.address, b.address), x, y};
    }
    if (farthest.reach == Reach::Block)
      break;
  }
  return farthest;
}

void ThreadBeliefs::compare(AccessOp earlier, const Run &earlierRun,
                            AccessOp later, const Run &laterRun) {
  const std::vector<Touch> &a = earlierRun.touches, &b = laterRun.touches;
  if (a.back().address + getBytes(earlier) <= b.front().address ||
      b.back().address + getBytes(later) <= a.front().address)
    return;
  budget -= int64_t(a.size() + b.size());
  Conflict conflict =
      findFarthest(earlierRun, getBytes(earlier), laterRun, getBytes(later));
  if (conflict.reach == Reach::None)
    return;

  Distance distance;
  for (auto [before, now] : llvm::zip(earlierRun.loops, laterRun.loops))
    if (!distance.loop && before.loop == now.loop &&
        before.number != now.number)
      distance = {now.loop, now.number == before.number + 1};
  // What is said of all later iterations covers the very next one.
  Reach believed = std::min(collisions.find(earlier, later, distance),
                            collisions.find(earlier, later, {distance.loop}));
  if (believed >= conflict.reach)
    return;
  Finding finding = {
      Belief::Threads, later.getLoc(),
      llvm::formatv("no two {0} touch one byte in this {1} and an earlier {2}",
                    believed == Reach::None ? "threads" : "warps",
                    getAccessNoun(later), getAccessNoun(earlier)),
      llvm::formatv("threads {0} and {1} do, at {2} address {3:x}",
                    conflict.later, conflict.earlier,
                    isShared(later) ? "shared" : "global", conflict.address)};
  finding.notes.emplace_back(
      earlier.getLoc(),
      llvm::formatv("thread {0} touched it here{1}", conflict.earlier,
                    distance.loop ? ", in an earlier iteration" : ""));
  findings.add(finding, run);
}

void ThreadBeliefs::check(AccessOp access, const Places &places) {
  // Rings and cluster barriers order these, and the simulator checks both.
  if (isRingAccess(access) || places.buffer.isPeer || budget < 0)
    return;
  Run latest = record(access, places);
  if (latest.touches.empty())
    return;
  for (const auto &[op, runs] : history) {
    auto earlier = cast<AccessOp>(op);
    --budget;
    if (isShared(earlier) == isShared(access) &&
        (writes(earlier) || writes(access)))
      for (const Run &earlierRun : runs)
        compare(earlier, earlierRun, access, latest);
  }
  SmallVector<Run, 1> &runs = history[access];
  constexpr size_t mostRuns = 5;
  if (runs.size() == mostRuns)
    runs.erase(runs.begin() + 1);
  runs.push_back(std::move(latest));
}
