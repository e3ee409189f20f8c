//===- AccessGraph.cpp - The order in which accesses can run --------------===//

#include "AccessGraph.h"

#include "kernel/Dialect/Control.h"
#include "kernel/Dialect/SchedOps.h"

using namespace mlir;
using namespace mlir::kernel;

static bool mayRunNoIteration(Operation *loop, SymbolicValues &values) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  return Control::of(loop).mayBeSkipped &&
         !(counted && values.runsAtLeastOnce(counted));
}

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
    Control control = Control::of(op);
    if (control.regions.empty())
      return last;

    unsigned entry = graph.entries[op] = append(last, {op});
    SmallVector<unsigned, 2> exits;
    if (control.isBranch()) {
      for (Region *region : control.regions)
        exits.push_back(add(*region, entry));
      if (control.mayBeSkipped)
        exits.push_back(entry);
      return append(exits);
    }
    if (mayRunNoIteration(op, values))
      exits.push_back(entry);
    unsigned head = append(entry), end = head;
    for (Region *region : control.regions) {
      end = add(*region, end);
      if (region == control.regions.front())
        exits.push_back(end);
    }
    connect(end, head, op);
    return append(exits);
  }
};
} // namespace

AccessGraph::AccessGraph(FuncOp kernel, SymbolicValues &values,
                         function_ref<bool(AccessOp)> matters) {
  GraphBuilder builder = {*this, values, matters};
  builder.add(kernel.getBody(), builder.append({}));
}
