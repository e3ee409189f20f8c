//===- AccessGraph.cpp - The order in which accesses can run --------------===//

#include "AccessGraph.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
struct GraphBuilder {
  AccessGraph &graph;
  SymbolicValues &values;
  function_ref<bool(AccessOp)> matters;

  void connect(unsigned from, unsigned to, Operation *loop = nullptr) {
    graph.nodes[to].predecessors.push_back({from, loop});
    graph.nodes[from].successors.push_back(to);
  }

  unsigned append(ArrayRef<unsigned> predecessors,
                  AccessGraph::Node node = {}) {
    graph.nodes.push_back(std::move(node));
    for (unsigned from : predecessors)
      connect(from, graph.nodes.size() - 1);
    return graph.nodes.size() - 1;
  }

  /// These take the node that control comes from, and give the one it leaves
  /// by.
  unsigned add(Region &region, unsigned last) {
    for (Operation &op : region.getOps())
      last = add(&op, last);
    return last;
  }

  unsigned add(Operation *op, unsigned last) {
    if (auto access = dyn_cast<AccessOp>(op))
      return matters(access) ? append(last, {op, access}) : last;
    if (isa<BarrierOp, WarpBarrierOp>(op))
      return append(last,
                    {op, {}, isa<BarrierOp>(op) ? Reach::Block : Reach::Warp});
    if (!isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op))
      return last;

    unsigned entry = graph.entries[op] = append(last, {op});
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      unsigned first = add(branch.getThenRegion(), entry);
      return append({first, add(branch.getElseRegion(), entry)});
    }
    unsigned head = append(entry);
    unsigned end = add(op->getRegion(0), head);
    auto counted = dyn_cast<scf::ForOp>(op);
    connect(counted ? end : add(op->getRegion(1), end), head, op);
    if (counted && !values.runsAtLeastOnce(counted))
      return append({entry, end});
    return append(end);
  }
};
} // namespace

AccessGraph::AccessGraph(FuncOp kernel, SymbolicValues &values,
                         function_ref<bool(AccessOp)> matters) {
  GraphBuilder builder = {*this, values, matters};
  builder.add(kernel.getBody(), builder.append({}));
}
