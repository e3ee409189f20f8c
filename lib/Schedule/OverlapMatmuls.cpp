//===- OverlapMatmuls.cpp - Matmuls that outlast their iteration ----------===//

#include "OverlapMatmuls.h"

#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

/// The waits of the matmuls in `loop`, if each only adds shared operands that
/// nothing rewrites to a accumulator that the loop carries; else none.
static SmallVector<DotWaitOp> findAccumulations(scf::ForOp loop,
                                                ArrayRef<Fetch> fetches) {
  auto staysPut = [&](Value buffer) {
    if (!isBuffer(buffer.getType()))
      return false;
    return !isDefinedInside(buffer, loop) ||
           llvm::any_of(fetches, [&](Fetch fetch) {
             return fetch.staging && getBuffer(fetch.staging) == buffer;
           });
  };
  auto getOnlyUser = [&](Value value) {
    Operation *user = value.hasOneUse() ? *value.user_begin() : nullptr;
    return user && user->getParentOp() == loop ? user : nullptr;
  };
  SmallVector<DotWaitOp> waits;
  for (const Carried &carried : getCarried(loop)) {
    Value accumulator = carried.argument;
    while (auto matmul =
               dyn_cast_or_null<AsyncDotOp>(getOnlyUser(accumulator))) {
      auto wait = dyn_cast_or_null<DotWaitOp>(getOnlyUser(matmul));
      if (!wait || !staysPut(matmul.getA()) || !staysPut(matmul.getB()))
        return {};
      waits.push_back(wait);
      accumulator = wait;
    }
    if (accumulator != carried.argument &&
        (accumulator != carried.next || !accumulator.hasOneUse()))
      return {};
  }
  constexpr size_t mostPending = 7;
  size_t matmuls = 0;
  loop.walk([&](AsyncDotOp) { ++matmuls; });
  // ptxas runs matmuls one at a time if a call or an exit lies among them.
  if (matmuls != waits.size() || matmuls > mostPending ||
      contains<AssertOp, PrintOp>(loop))
    return {};
  llvm::sort(waits,
             [](DotWaitOp a, DotWaitOp b) { return a->isBeforeInBlock(b); });
  return waits;
}

static void leaveInFlight(scf::ForOp loop, ArrayRef<DotWaitOp> waits) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop->getNextNode());
  for (auto [result, next] :
       llvm::zip(loop.getResults(), loop.getYieldedValues())) {
    if (!next.getDefiningOp<DotWaitOp>() || !isDefinedInside(next, loop))
      continue;
    auto wait = DotWaitOp::create(builder, next.getLoc(), result.getType(),
                                  result, /*pending=*/0U);
    result.replaceAllUsesExcept(wait, wait);
  }
  for (DotWaitOp wait : waits) {
    wait.setPending(waits.size());
    if (wait == waits.back())
      continue;
    wait.replaceAllUsesWith(wait.getAccumulator());
    wait.erase();
  }
}

bool kernel::overlapMatmuls(scf::ForOp loop, ArrayRef<Fetch> fetches) {
  SmallVector<DotWaitOp> waits = findAccumulations(loop, fetches);
  if (!waits.empty())
    leaveInFlight(loop, waits);
  return !waits.empty();
}
