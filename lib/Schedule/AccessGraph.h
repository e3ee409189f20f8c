//===- AccessGraph.h - The order in which a kernel's accesses can run -----===//

#ifndef KERNEL_LIB_SCHEDULE_ACCESSGRAPH_H
#define KERNEL_LIB_SCHEDULE_ACCESSGRAPH_H

#include "kernel/Prover/Collisions.h"

namespace mlir::kernel {

/// A control-flow graph with a node for each access that matters, each barrier,
/// and each place where paths part or meet.
struct AccessGraph {
  struct Edge {
    unsigned node;
    /// The loop that goes round, if this is a back edge.
    Operation *loop = nullptr;
  };
  struct Node {
    /// An access, a barrier, a loop or a branch; null where paths only meet.
    Operation *op = nullptr;
    AccessOp access = {};
    /// The barrier on the way into the node.
    Reach barrier = Reach::None;
    SmallVector<Edge, 1> predecessors = {};
    SmallVector<unsigned, 1> successors = {};
  };

  AccessGraph(FuncOp kernel, SymbolicValues &values,
              function_ref<bool(AccessOp)> matters);

  /// In the order of the text.
  std::vector<Node> nodes;
  /// The node on the way into each loop and branch.
  DenseMap<Operation *, unsigned> entries;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_SCHEDULE_ACCESSGRAPH_H
