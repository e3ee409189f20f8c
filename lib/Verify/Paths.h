//===- Paths.h - Following every path from one op -------------------------===//

#ifndef KERNEL_VERIFY_PATHS_H
#define KERNEL_VERIFY_PATHS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <set>

namespace mlir::kernel {

struct Step {
  Operation *op;
  bool goesRound = false;
};

/// The ops that can run straight after `op`, whatever the conditions are.
inline SmallVector<Step, 2> getNextSteps(Operation *op) {
  auto enter = [](Region &region) { return &region.front().front(); };
  Operation *parent = op->getParentOp();
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return {{enter(branch.getThenRegion())},
            {branch.elseBlock() ? enter(branch.getElseRegion())
                                : op->getNextNode()}};
  if (isa<scf::ForOp>(op))
    return {{enter(op->getRegion(0))}, {op->getNextNode()}};
  if (isa<scf::WhileOp>(op))
    return {{enter(op->getRegion(0))}};
  if (op->getNextNode())
    return {{op->getNextNode()}};
  if (isa<scf::ConditionOp>(op))
    return {{enter(parent->getRegion(1))}, {parent->getNextNode()}};
  if (isa<scf::WhileOp>(parent))
    return {{enter(parent->getRegion(0)), true}};
  if (isa<scf::ForOp>(parent))
    return {{enter(parent->getRegion(0)), true}, {parent->getNextNode()}};
  if (isa<scf::IfOp>(parent))
    return {{parent->getNextNode()}};
  return {};
}

enum class Verdict { Continue, Settled, Broken };

/// Carries `token` along every path from `start`. `visit` gets each later op
/// with each token that reaches it, once, and changes the token as the op does.
/// A token has few values, and is ordered.
template <typename Token, typename Visit>
LogicalResult followPaths(Operation *start, Token token, Visit visit) {
  std::set<std::tuple<Operation *, bool, Token>> seen;
  SmallVector<std::pair<Operation *, Token>> pending = {{start, token}};
  while (!pending.empty()) {
    auto [op, before] = pending.pop_back_val();
    for (Step step : getNextSteps(op)) {
      // Paths meet only where a region begins or ends.
      bool mayMeet =
          !step.op->getPrevNode() || step.op->getPrevNode()->getNumRegions();
      if (mayMeet && !seen.insert({step.op, step.goesRound, before}).second)
        continue;
      Token after = before;
      Verdict verdict = visit(step, after);
      if (verdict == Verdict::Broken)
        return failure();
      if (verdict == Verdict::Continue)
        pending.push_back({step.op, after});
    }
  }
  return success();
}

} // namespace mlir::kernel

#endif // KERNEL_VERIFY_PATHS_H
