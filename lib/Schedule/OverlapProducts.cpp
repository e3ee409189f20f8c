//===- OverlapProducts.cpp - Products that outlast their trip -------------===//

#include "OverlapProducts.h"

#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

/// The waits of the products in `loop`, if each only adds shared operands that
/// nothing rewrites to a sum that the loop carries; else none.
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
    Value sum = carried.argument;
    while (auto product = dyn_cast_or_null<AsyncDotOp>(getOnlyUser(sum))) {
      auto wait = dyn_cast_or_null<DotWaitOp>(getOnlyUser(product));
      if (!wait || !staysPut(product.getA()) || !staysPut(product.getB()))
        return {};
      waits.push_back(wait);
      sum = wait;
    }
    if (sum != carried.argument && (sum != carried.next || !sum.hasOneUse()))
      return {};
  }
  constexpr size_t mostPending = 7;
  size_t products = 0;
  loop.walk([&](AsyncDotOp) { ++products; });
  // ptxas runs products one at a time if a call or an exit lies among them.
  if (products != waits.size() || products > mostPending ||
      contains<AssertOp, GuardOp, PrintOp>(loop))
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

bool kernel::overlapProducts(scf::ForOp loop, ArrayRef<Fetch> fetches) {
  SmallVector<DotWaitOp> waits = findAccumulations(loop, fetches);
  if (!waits.empty())
    leaveInFlight(loop, waits);
  return !waits.empty();
}
