//===- PrefetchLoads.cpp - Small loads one iteration early ----------------===//
//
// A scale, a decay or a page's number is too narrow for a ring, and yet each
// iteration would wait for it as long as for a whole tile:
//
//                               %s0 = load scales[0] if 0 < n
//   for i in 0..n {             for i in 0..n carrying %s = %s0 {
//     %p = dot ...                %next = load scales[i + 1] if i + 1 < n
//     %s = load scales[i]         %p = dot ...
//     ... %p * %s                 ... %p * %s
//   }                           }
//
//===----------------------------------------------------------------------===//

#include "PrefetchLoads.h"

#include "Producer.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Statistics.h"

using namespace mlir;
using namespace mlir::kernel;

static constexpr Counter loadsPrefetched = {
    "loads-prefetched", "loads that run one iteration ahead, into registers"};

void mlir::kernel::prefetchLoads(scf::ForOp loop,
                                 const DenseSet<Operation *> &early) {
  constexpr size_t mostLoads = 8;
  constexpr int64_t mostPerThread = 2;
  int64_t threads = loop->getParentOfType<FuncOp>().getNumWarps() * warpSize;
  if (contains<AssertOp>(loop))
    return;
  SmallVector<Value> loads;
  for (LoadOp load : loop.getOps<LoadOp>()) {
    Slice slice(loop, /*readsTables=*/true);
    if (loads.size() < mostLoads && !early.contains(load) &&
        getElementCount(load.getType()) <= mostPerThread * threads &&
        slice.add(load).empty() && slice.tables.size() == 1)
      loads.push_back(load);
  }
  if (loads.empty())
    return;
  loadsPrefetched.add(loads.size());
  Producer(loop, loads, {}).emitIntoRegisters();
}
