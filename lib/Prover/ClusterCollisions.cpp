//===- ClusterCollisions.cpp - Whether two blocks touch one byte ----------===//
//
// A cluster has at most eight blocks, so each pair of a block that accesses and
// one that is accessed gets a question of its own.
//
//===----------------------------------------------------------------------===//

#include "kernel/Prover/ClusterCollisions.h"

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Clusters.h"

using namespace mlir;
using namespace mlir::kernel;

ClusterCollisions::ClusterCollisions(FuncOp kernel, Prover &prover,
                                     Effort effort)
    : prover(prover), effort(effort),
      clusterSize(int64_t(kernel.getClusterSize())) {
  kernel.walk([&](ProgramIdOp position) {
    if (position.getAxis() == GridAxis::X)
      rank = remainder(prover.values.get(position), Int(clusterSize));
  });
}

ClusterCollisions::Footprint ClusterCollisions::getFootprint(AccessOp access) {
  if (auto known = footprints.find(access); known != footprints.end())
    return known->second;
  SymbolicValues &values = prover.values;
  Type type = access.getPointer().getType();
  Point point = {access, values.getAnyElement(type), getElementCount(type)};
  Value buffer = getBuffer(access), peer = getPeer(buffer);

  Footprint footprint = {values.getByteOffset(access, point.element)->range};
  footprint.bytes.high +=
      getElementBytes(getBufferElement(buffer.getType())) - 1;
  auto isPossible = [&](Term condition) {
    return !prover.decide(point, condition, effort).isNever();
  };
  for (int64_t from = 0; from < clusterSize; ++from) {
    Term runs = values.getMask(access.getMask(), point.element);
    if (rank)
      runs = runs & isZero(rank - from);
    if (!isPossible(runs))
      continue;
    for (int64_t to = 0; to < clusterSize; ++to)
      if (peer ? isPossible(runs & isZero(values.get(peer) - to)) : to == from)
        footprint.visitors[to] |= 1U << from;
  }
  return footprints[access] = footprint;
}

bool ClusterCollisions::conflict(AccessOp a, AccessOp b) {
  unsigned kind = getInterleaveClass(a);
  if ((!writes(a) && !writes(b)) || (kind && kind == getInterleaveClass(b)) ||
      getRoot(getBuffer(a)) != getRoot(getBuffer(b)) ||
      (!getPeer(getBuffer(a)) && !getPeer(getBuffer(b))))
    return false;
  Footprint first = getFootprint(a), second = getFootprint(b);
  return first.bytes.overlaps(second.bytes) &&
         llvm::any_of(llvm::zip(first.visitors, second.visitors),
                      [](auto visitors) {
                        auto [x, y] = visitors;
                        return x && y && !std::has_single_bit(x | y);
                      });
}
