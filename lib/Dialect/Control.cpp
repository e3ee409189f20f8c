//===- Control.cpp - The order in which ops can run -----------------------===//

#include "kernel/Dialect/Control.h"

#include "kernel/Dialect/KernelOps.h"

using namespace mlir;
using namespace mlir::kernel;

/// Where control can go from the end of `region`, or from the start of `op` if
/// that is null. A null among them stands for the end of `op`.
static SmallVector<Region *, 2> getTargets(RegionBranchOpInterface op,
                                           Region *region) {
  SmallVector<RegionSuccessor, 2> successors;
  if (region)
    op.getSuccessorRegions(*region, successors);
  else
    op.getSuccessorRegions(RegionBranchPoint::parent(), successors);
  return llvm::map_to_vector<2>(
      successors, [](RegionSuccessor next) { return next.getSuccessor(); });
}

std::optional<Control> Control::find(Operation *op) {
  if (!op->getNumRegions() || isa<ReduceOp, ScanOp>(op))
    return Control();
  auto branching = dyn_cast<RegionBranchOpInterface>(op);
  if (!branching)
    return std::nullopt;
  Control control = {isa<LoopLikeOpInterface>(op) ? Kind::Loop : Kind::Branch};
  for (Region &region : op->getRegions())
    if (!region.empty())
      control.regions.push_back(&region);
  if (!llvm::all_of(control.regions,
                    [](Region *region) { return region->hasOneBlock(); }))
    return std::nullopt;

  auto goesOnlyTo = [&](Region *from, ArrayRef<Region *> allowed) {
    return llvm::all_of(getTargets(branching, from), [&](Region *target) {
      return llvm::is_contained(allowed, target);
    });
  };
  control.mayBeSkipped =
      llvm::is_contained(getTargets(branching, nullptr), nullptr);
  if (control.isBranch()) {
    bool allEnd = llvm::all_of(control.regions, [&](Region *region) {
      return goesOnlyTo(region, {nullptr});
    });
    return allEnd ? std::optional(control) : std::nullopt;
  }
  if (control.regions.empty() || control.regions.size() > 2)
    return std::nullopt;
  Region *first = control.regions.front(), *last = control.regions.back();
  bool takesTurns = goesOnlyTo(nullptr, {first, nullptr}) &&
                    goesOnlyTo(first, {last, nullptr}) &&
                    (first == last || goesOnlyTo(last, first));
  return takesTurns ? std::optional(control) : std::nullopt;
}

Control Control::of(Operation *op) {
  std::optional<Control> control = find(op);
  if (!control)
    llvm::report_fatal_error("it is not known how '" +
                             op->getName().getStringRef() +
                             "' runs its regions");
  return *control;
}

SmallVector<Successor, 2> mlir::kernel::getSuccessors(Operation *op) {
  auto enter = [](Region *region) { return &region->front().front(); };
  if (isa<FuncOp>(op))
    return {{enter(&op->getRegion(0))}};
  SmallVector<Successor, 2> successors;
  if (Operation *next = op->getNextNode()) {
    Control control = Control::of(op);
    for (Region *region : control.regions)
      if (control.isBranch() || region == control.regions.front())
        successors.push_back({enter(region)});
    if (control.regions.empty() || control.mayBeSkipped)
      successors.push_back({next});
    return successors;
  }

  Operation *parent = op->getParentOp();
  if (isa<FuncOp>(parent))
    return {};
  Control around = Control::of(parent);
  Region *region = op->getParentRegion();
  if (around.isLoop() && region == around.regions.back())
    successors.push_back({enter(around.regions.front()), /*goesRound=*/true});
  else if (around.isLoop())
    successors.push_back({enter(around.regions.back())});
  if (!around.isLoop() || region == around.regions.front())
    successors.push_back({parent->getNextNode()});
  return successors;
}
