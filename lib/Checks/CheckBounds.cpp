//===- CheckBounds.cpp - Proving every access in bounds -------------------===//

#include "Bounds.h"
#include "OverflowTest.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/Parts.h"
#include "kernel/Dialect/Statistics.h"
#include "kernel/Prover/LaunchBounds.h"
#include "kernel/Transforms/KnownLaunches.h"
#include "kernel/Transforms/Steps.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_CHECKBOUNDSPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static constexpr Counter guardedAccesses = {
    "guarded-accesses", "accesses that are checked on the device"};
static constexpr Counter derivedChecks = {
    "launch-checks", "conditions that the launcher is to check"};

llvm::cl::ValuesClass mlir::kernel::getUnprovedValues() {
  return llvm::cl::values(
      clEnumValN(Unproved::Error, "error", "Refuse the kernel"),
      clEnumValN(Unproved::Guard, "guard", "Check it on the device"));
}

Obligation::Obligation(AccessOp access, unsigned dimension, Prover &prover)
    : access(access), dimension(dimension) {
  SymbolicValues &values = prover.values;
  Type type = access.getPointer().getType();
  point = {access, values.getAnyElement(type), getElementCount(type)};
  mask = values.getMask(access.getMask(), point.element);
  index = values.get(getIndices(access)[dimension], point.element);
  extent = values.getExtent(getBuffer(access), dimension);
}

namespace {
/// Asks all of its questions before it changes anything.
class BoundsChecker {
public:
  BoundsChecker(FuncOp kernel, Unproved unproved, bool optimistic,
                const KnownLaunches &launches)
      : kernel(kernel), unproved(unproved), optimistic(optimistic),
        launches(launches), prover(kernel) {
    kernel.walk([&](AccessOp access) { asksForGuards |= access.getGuarded(); });
  }

  LogicalResult run() {
    kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto access = dyn_cast<AccessOp>(op))
        check(access);
      else if (auto assertion = dyn_cast<AssertOp>(op))
        check(assertion);
      constexpr unsigned mostErrors = 10;
      return errors < mostErrors ? WalkResult::advance()
                                 : WalkResult::interrupt();
    });
    refusals.flush();
    if (errors)
      return failure();
    apply();
    return success();
  }

private:
  struct LaunchCheck {
    Term condition;
    Location location;
    std::string message;
    bool optimistic;
  };

  void check(AccessOp access);
  void check(AssertOp assertion);
  bool mayAssume(Term condition) const {
    return optimistic && launches.allow(condition);
  }
  /// Makes an optimistic launch check for `op`, and returns whether it has.
  bool assume(Operation *op, Term condition, const std::string &message);
  bool settleAtLaunch(const Obligation &obligation);
  bool accept(const Obligation &obligation, const Proof &proof);
  bool refuse(const Obligation &obligation, Proof proof);
  void guard(const Obligation &obligation);
  bool mayGuard(AccessOp access) const {
    return access.getGuarded() || unproved == Unproved::Guard;
  }
  /// Whether the obligation has no element for which `condition` holds, but for
  /// arithmetic that wraps.
  bool isVacuous(const Obligation &obligation, Term condition);
  bool adopt(const Proof &proof, Operation *op, const std::string &what,
             bool mayRefuseLaunch);
  void addLaunchCheck(const LaunchCheck &check);
  void apply();

  FuncOp kernel;
  Unproved unproved;
  bool optimistic;
  const KnownLaunches &launches;
  Prover prover;
  bool asksForGuards = false;
  unsigned errors = 0;
  Refusals refusals;
  DenseSet<Location> warned;
  llvm::MapVector<std::pair<Term, unsigned>, LaunchCheck> launchChecks;
  llvm::MapVector<Operation *, GuardRequest> guards;
  SmallVector<AssertOp> proved, unsettled;
};
} // namespace

/// Of checks that differ only in a constant, the strictest is enough.
void BoundsChecker::addLaunchCheck(const LaunchCheck &check) {
  for (Term test : getConjuncts(check.condition)) {
    Term key = test;
    if (test->is(TermNode::Kind::NotNegative))
      key = test->operands[0] + -Polynomial(test->operands[0]).constant;
    LaunchCheck part = check;
    part.condition = test;
    auto [entry, isNew] = launchChecks.insert({{key, check.optimistic}, part});
    Term old = entry->second.condition;
    if (old != test && less(test->operands[0], old->operands[0])->isTrue())
      entry->second = part;
  }
}

/// Makes the launch checks that `proof` rests on. A valid launch can break one,
/// so unless that may be refused they are optimistic, or the proof is given up.
bool BoundsChecker::adopt(const Proof &proof, Operation *op,
                          const std::string &what, bool mayRefuseLaunch) {
  if (!proof.launchChecks.empty() && !mayRefuseLaunch &&
      !mayAssume(prover.terms.all(proof.launchChecks)))
    return false;
  prover.adopt(proof.launchChecks);
  for (Term condition : proof.launchChecks)
    addLaunchCheck({condition, op->getLoc(),
                    "the arithmetic for " + what +
                        " does not overflow; use a smaller launch, or 64 bits",
                    !mayRefuseLaunch});
  return true;
}

bool BoundsChecker::assume(Operation *op, Term condition,
                           const std::string &message) {
  if (!condition || !mayAssume(condition))
    return false;
  addLaunchCheck({condition, op->getLoc(), message, /*optimistic=*/true});
  return true;
}

bool BoundsChecker::settleAtLaunch(const Obligation &obligation) {
  AccessOp access = obligation.access;
  if (hidesOverflow(getIndices(access)[obligation.dimension], prover.values))
    return false;
  Term known =
      obligation.mask & prover.facts.getPathCondition(obligation.access);
  // An assert can bound what a table holds, as Inductor's do.
  if (Term goal = obligation.getGoal(); obligation.index->hasData)
    for (Term fact :
         getConjuncts(prover.facts.addFacts(~goal, obligation.point)))
      if (fact->hasData && !llvm::is_contained(getConjuncts(~goal), fact))
        known = known & fact;
  Term condition =
      getInBoundsCondition(obligation.index, obligation.extent, known);
  return condition &&
         assume(access, prover.restrictToLaunchesReaching(access, condition),
                ("the " + getAccessNoun(access) + " stays inside '" +
                 getBufferName(getBuffer(access)) + "' without a guard")
                    .str());
}

bool BoundsChecker::isVacuous(const Obligation &obligation, Term condition) {
  return prover
      .prove(obligation.point, condition, prover.terms.truth(false),
             Effort::Brief)
      .holds();
}

bool BoundsChecker::accept(const Obligation &obligation, const Proof &proof) {
  AccessOp access = obligation.access;
  // A mask that holds only where its arithmetic wraps is meant to wrap.
  if (mayGuard(access) && !proof.launchChecks.empty() &&
      isVacuous(obligation, obligation.mask))
    return false;
  return adopt(proof, access,
               "an index of '" + getBufferName(getBuffer(access)) + "'",
               /*mayRefuseLaunch=*/!access.getGuarded());
}

/// Reports an obligation that is not proved, unless a guard can stand in.
bool BoundsChecker::refuse(const Obligation &obligation, Proof proof) {
  if (!mayGuard(obligation.access)) {
    refusals.add(obligation, std::move(proof),
                 isSpeculative(obligation, prover, Reach::Broadcasts), prover);
    return true;
  }
  // Selects that keep nothing would prove any load, and show nothing about it.
  if (proof.failure.answer != Answer::Possible ||
      !isSpeculative(obligation, prover, Reach::Arithmetic) ||
      isVacuous(obligation,
                obligation.mask &
                    getUseCondition(obligation, prover, Reach::Arithmetic)))
    return false;
  refusals.add(obligation, std::move(proof), /*isSpeculative=*/true, prover);
  return true;
}

/// Whether `used` varies with tiles from memory that `index` is not made of. A
/// guard would have to wait for those, and might need them in another layout.
static bool readsOtherTiles(Term used, Term index) {
  SmallVector<Term> own = getVariables(index);
  return llvm::any_of(getVariables(used), [&](Term variable) {
    return variable->hasData && variable->elementBits &&
           !llvm::is_contained(own, variable);
  });
}

void BoundsChecker::guard(const Obligation &obligation) {
  Term used = getUseCondition(obligation, prover, Reach::Broadcasts);
  bool mayDiscard =
      !prover.decide(obligation.point, obligation.mask & ~used).isNever();
  Suspicion suspicion =
      mayDiscard ? suspectSelects(obligation, used, prover) : Suspicion::None;
  bool isSettled = optimistic && settleAtLaunch(obligation);
  bool isSuspect = suspicion == Suspicion::Always ||
                   (suspicion == Suspicion::IfGuarded && !isSettled);
  if (isSuspect &&
      warned.insert(locateWhole(obligation.point.op->getLoc())).second)
    warnOfSelects(obligation);
  if (isSettled)
    return;
  GuardRequest &request = guards[obligation.access];
  request.dimensions.push_back(obligation.dimension);
  request.reached = prover.facts.getPathCondition(obligation.access);
  // Following a broadcast takes a reduction, which only a warning justifies.
  if (isSuspect)
    request.selects = Reach::Broadcasts;
  else if (mayDiscard && !request.selects &&
           !readsOtherTiles(getUseCondition(obligation, prover, Reach::Gathers),
                            obligation.index))
    request.selects = Reach::Gathers;
}

void BoundsChecker::check(AccessOp access) {
  for (unsigned dimension = 0; dimension < getIndices(access).size();
       ++dimension) {
    Obligation obligation(access, dimension, prover);
    Proof proof =
        prover.prove(obligation.point, obligation.mask, obligation.getGoal(),
                     mayGuard(access) ? Effort::Brief : Effort::Full);
    if (proof.holds() && accept(obligation, proof))
      continue;
    if (!proof.holds() && refuse(obligation, std::move(proof))) {
      ++errors;
      return;
    }
    guard(obligation);
  }
}

/// The compiler's own asserts go where they can be proved, or settled at
/// launch.
void BoundsChecker::check(AssertOp assertion) {
  FaultKind kind = assertion.getFault();
  if (kind == FaultKind::Assert || isTile(assertion.getCondition().getType()))
    return;
  Term condition = prover.values.get(assertion.getCondition());
  if (condition->isFalse() && kind != FaultKind::Step &&
      !prover.decide(Point{assertion}, prover.terms.truth(true)).isNever()) {
    report(assertion.getLoc(),
           kind == FaultKind::Misaligned ? Tag::MisalignedVector
                                         : Tag::OutOfBounds,
           "it is never true that " + assertion.getMessage());
    ++errors;
    return;
  }
  Proof proof = prover.prove({assertion}, prover.terms.truth(true), condition,
                             Effort::Brief);
  if (proof.holds() &&
      adopt(proof, assertion, "showing that " + assertion.getMessage().str(),
            /*mayRefuseLaunch=*/!asksForGuards)) {
    proved.push_back(assertion);
  } else if (assertion->getParentOp() == kernel && mayAssume(condition)) {
    unsettled.push_back(assertion);
  }
}

void BoundsChecker::apply() {
  guardedAccesses.add(guards.size());
  for (const auto &[access, request] : guards)
    insertGuards(cast<AccessOp>(access), request, prover.values,
                 [&](Term condition, const std::string &message) {
                   return assume(access, condition, message);
                 });
  derivedChecks.add(launchChecks.size());
  LaunchCheckWriter writer(kernel);
  for (const LaunchCheck &check : llvm::make_second_range(launchChecks))
    writer
        .write(check.condition, check.location, check.message, check.optimistic)
        ->setAttr(derivedAttrName, UnitAttr::get(kernel.getContext()));
  for (AssertOp assertion : proved)
    assertion.erase();
  DenseSet<Value> launchValues = findLaunchValues(kernel);
  for (AssertOp assertion : unsettled) {
    if (!launchValues.contains(assertion.getCondition()))
      continue;
    OpBuilder builder(assertion);
    RequireOp::create(builder, assertion.getLoc(), assertion.getCondition(),
                      assertion.getMessage(), /*optimistic=*/true);
    derivedChecks.add();
    assertion.erase();
  }
}

namespace {
struct CheckBounds : kernel::impl::CheckBoundsPassBase<CheckBounds> {
  using CheckBoundsPassBase::CheckBoundsPassBase;
  LogicalResult runOnKernel(FuncOp kernel) override {
    FailureOr<KnownLaunches> known = KnownLaunches::read(kernel, launches);
    if (failed(known))
      return failure();
    if (optimistic)
      assumeSigns(kernel, *known);
    return BoundsChecker(kernel, unproved, optimistic, *known).run();
  }
};
} // namespace
