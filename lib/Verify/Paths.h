//===- Paths.h - Following every path from one op -------------------------===//

#ifndef KERNEL_VERIFY_PATHS_H
#define KERNEL_VERIFY_PATHS_H

#include "kernel/Dialect/Control.h"

#include <set>

namespace mlir::kernel {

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
    for (Successor step : getSuccessors(op)) {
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
