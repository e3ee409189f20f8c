//===- VerifyBounds.cpp - Proving bounds again, after scheduling ----------===//
//
// The first proof may add masks, launch checks and zero-fills. This one may add
// nothing: all that it relies on must stand in the kernel.
//
//===----------------------------------------------------------------------===//

#include "Rechecks.h"
#include "Unschedule.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Checks/Initialization.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Prover/LaunchBounds.h"
#include "kernel/Transforms/LaunchCheckWriter.h"
#include "kernel/Transforms/Steps.h"

#include "mlir/IR/Dominance.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// What an op's contract asks for, just before `point`.
struct Contract {
  Value condition;
  Operation *point;
  std::string message;
  Tag tag;
};

class BoundsVerifier {
public:
  BoundsVerifier(const Unscheduled &plain, Rigor rigor);

  LogicalResult verify(AccessOp access);
  LogicalResult verify(const Contract &contract);
  LogicalResult verifyAlignment(Operation *tmaAccess);

private:
  /// Whether `goal` holds where `premise` does, as far as the rigor asks.
  bool holds(const Point &point, Term premise, Term goal);
  bool isProved(const Point &point, Term premise, Term goal);
  bool isRefuted(const Point &point, Term failing);
  bool isTestedDirectly(Term premise, Term goal);
  bool isChecked(Term launchCondition, Operation *op);
  bool isFree(const Symbol &symbol) const;
  bool isUnreachable(Operation *op) const;

  const Unscheduled &plain;
  Rigor rigor;
  SmallVector<Value> derived;
  Prover prover;
  LaunchCheckWriter writer;
  /// What the derived requires say, and what all of them do.
  Term derivedChecks, launchChecks;
  /// The asserts that always fail. They speak of no variable, so they are among
  /// no question's facts.
  SmallVector<AssertOp> stops;
  DominanceInfo dominance;
};
} // namespace

/// A require is a fact, and changes the ranges and so the form of terms. With
/// those that the first proof derived set aside, this proof derives the very
/// same ones, and need only look them up.
static SmallVector<Value> setAsideDerived(FuncOp kernel) {
  SmallVector<Value> conditions;
  for (RequireOp require :
       llvm::make_early_inc_range(kernel.getOps<RequireOp>())) {
    if (!require->hasAttr(derivedAttrName))
      continue;
    conditions.push_back(require.getCondition());
    require.erase();
  }
  return conditions;
}

BoundsVerifier::BoundsVerifier(const Unscheduled &plain, Rigor rigor)
    : plain(plain), rigor(rigor), derived(setAsideDerived(*plain.kernel)),
      prover(*plain.kernel), writer(*plain.kernel) {
  auto conditions = llvm::map_to_vector(
      derived, [&](Value condition) { return prover.values.get(condition); });
  derivedChecks = dropWeakerTests(prover.terms.all(conditions));
  plain.kernel.get().walk([&](RequireOp require) {
    conditions.push_back(implies(prover.facts.getPathCondition(require),
                                 prover.values.get(require.getCondition())));
  });
  launchChecks = prover.terms.all(conditions);
  plain.kernel.get().walk([&](AssertOp assertion) {
    Value condition = assertion.getCondition();
    if (!isTile(condition.getType()) && prover.values.get(condition)->isFalse())
      stops.push_back(assertion);
  });
}

bool BoundsVerifier::isUnreachable(Operation *op) const {
  return llvm::any_of(stops, [&](AssertOp stop) {
    return dominance.properlyDominates(stop, op);
  });
}

bool BoundsVerifier::isChecked(Term launchCondition, Operation *op) {
  return llvm::all_of(getConjuncts(launchCondition), [&](Term part) {
    // Reading a require back changes the form of its quotients.
    Term read = prover.values.get(writer.emit(part));
    return dropWeakerTests(derivedChecks & read) == derivedChecks ||
           (rigor == Rigor::Strict &&
            prover.decide(Point{op}, derivedChecks & ~part).isNever());
  });
}

bool BoundsVerifier::isProved(const Point &point, Term premise, Term goal) {
  Proof proof = prover.prove(point, premise, goal, Effort::Full);
  if (proof.holds() &&
      isChecked(prover.terms.all(proof.launchChecks), point.op)) {
    prover.adopt(proof.launchChecks);
    return true;
  }
  // The launch checks that are there may do, though it chose none or others.
  return prover.decide(point, derivedChecks & premise & ~goal).isNever();
}

/// Whether a variable can really take any value that the facts allow. Of the
/// others, the first proof may have known more.
bool BoundsVerifier::isFree(const Symbol &symbol) const {
  if (symbol.role == Symbol::Role::IterationCount)
    return isa<scf::ForOp>(symbol.op);
  if (symbol.role < Symbol::Role::IterationCount)
    return true;
  auto load = symbol.value.getDefiningOp<AccessOp>();
  return load && isa<MemRefType>(getBuffer(load).getType());
}

bool BoundsVerifier::isRefuted(const Point &point, Term failing) {
  auto isCertain = [&](Term condition) {
    return llvm::all_of(getVariables(condition),
                        [&](Term x) { return isFree(x->symbol); });
  };
  auto canHold = [&](Term condition) {
    return isCertain(condition) &&
           prover.solver.decide(condition, Effort::Minimal).answer ==
               Answer::Possible;
  };
  if (failing->isFalse() || !isCertain(failing))
    return false;
  failing = prover.facts.addFacts(failing, point);
  return canHold(failing) && canHold(failing & launchChecks);
}

/// Whether each part of `goal` follows from one part of `premise` alone.
bool BoundsVerifier::isTestedDirectly(Term premise, Term goal) {
  return llvm::all_of(getConjuncts(goal), [&](Term part) {
    return llvm::any_of(getConjuncts(premise), [&](Term test) {
      return prover.solver.decide(test & ~part, Effort::Quick).isNever();
    });
  });
}

bool BoundsVerifier::holds(const Point &point, Term premise, Term goal) {
  if (isUnreachable(point.op))
    return true;
  // Only the plainest proof will do for loads that do not follow their loop.
  if (plain.earlyLoads.contains(point.op))
    return isTestedDirectly(premise, goal) ||
           prover.decide(point, derivedChecks & premise & ~goal, Effort::Quick)
               .isNever();
  if (llvm::any_of(getConjuncts(goal), [&](Term part) {
        return isRefuted(point, premise & ~part);
      }))
    return false;
  return rigor == Rigor::Lenient || isProved(point, premise, goal);
}

static LogicalResult refuse(Operation *op, Tag tag, const Twine &claim) {
  InFlightDiagnostic error = report(
      op->getLoc(), tag, "after scheduling, it is not proved that " + claim);
  error.attachNote(op->getLoc())
      << "a mask, a require, an assert or a zero-fill that --kernel-check "
         "relied on may have been lost";
  return error;
}

LogicalResult BoundsVerifier::verify(AccessOp access) {
  SymbolicValues &values = prover.values;
  Type type = access.getPointer().getType();
  Point point = {access, values.getAnyElement(type), getElementCount(type)};
  Term mask = values.getMask(access.getMask(), point.element);
  for (auto [dimension, value] : llvm::enumerate(getIndices(access))) {
    Term index = values.get(value, point.element);
    Term extent = values.getExtent(getBuffer(access), dimension);
    Term inside = notNegative(index) & less(index, extent);
    if ((mask & ~inside)->isFalse())
      continue;
    if (!derived.empty())
      if (Term condition = getInBoundsCondition(
              index, extent, mask & prover.facts.getPathCondition(access));
          condition &&
          isChecked(prover.restrictToLaunchesReaching(access, condition),
                    access))
        continue;
    if (!holds(point, mask, inside))
      return refuse(access, Tag::OutOfBounds,
                    "this " + getAccessNoun(access) +
                        " stays inside dimension " + Twine(dimension) +
                        " of '" + getBufferName(getBuffer(access)) + "'");
  }
  return success();
}

LogicalResult BoundsVerifier::verify(const Contract &contract) {
  if (holds({contract.point}, prover.terms.truth(true),
            prover.values.get(contract.condition)))
    return success();
  return refuse(contract.point, contract.tag, contract.message);
}

/// TMA needs multiples of 16 bytes: PTX manual, "Tensor-map".
LogicalResult BoundsVerifier::verifyAlignment(Operation *tmaAccess) {
  SymbolicValues &values = prover.values;
  Value buffer = tmaAccess->getOperand(0);
  unsigned last = getBufferShape(buffer.getType()).size() - 1;
  int64_t size = getElementBytes(buffer.getType());
  SmallVector<Term> multiples = {values.get(tmaAccess->getOperand(1 + last)) *
                                 size};
  for (unsigned dimension = 0; dimension < last; ++dimension)
    multiples.push_back(values.getStride(buffer, dimension) * size);
  if (isa<DescriptorStoreOp>(tmaAccess))
    multiples.push_back(values.getExtent(buffer, last) * size);
  if (getBufferAlignment(buffer) < widestVectorBytes)
    multiples.append(
        {values.getViewOffset(buffer),
         prover.terms.constant(getBufferAlignment(getRoot(buffer)))});
  Term aligned = prover.terms.all(llvm::map_to_vector(multiples, [](Term x) {
    return isZero(remainder(x, Int(widestVectorBytes)));
  }));
  if (holds({tmaAccess}, prover.terms.truth(true), aligned))
    return success();
  return refuse(tmaAccess, Tag::MisalignedVector,
                "TMA's rows of '" + getBufferName(buffer) +
                    "' are aligned to 16 bytes");
}

/// Has the contracts stated anew, and takes the statements out again, since
/// they are to be proved and not assumed.
static FailureOr<SmallVector<Contract>> findContracts(FuncOp kernel) {
  DenseSet<Operation *> old;
  kernel.walk([&](Operation *op) {
    if (isa<RequireOp, AssertOp>(op))
      old.insert(op);
  });
  if (failed(addImplicitChecks(kernel)))
    return failure();
  SmallVector<Contract> contracts;
  kernel.walk([&](Operation *op) {
    if (!isa<RequireOp, AssertOp>(op) || old.contains(op))
      return;
    // The checks that an op already had stand between this one and the op.
    Operation *point = op;
    while (isa<RequireOp, AssertOp>(point) ||
           (isPure(point) && !isa<ViewOp>(point) && !point->getNumRegions() &&
            point->getNextNode()))
      point = point->getNextNode();
    auto assertion = dyn_cast<AssertOp>(op);
    contracts.push_back(
        {op->getOperand(0), point,
         (assertion ? assertion.getMessage() : cast<RequireOp>(op).getMessage())
             .str(),
         assertion && assertion.getFault() == FaultKind::Misaligned
             ? Tag::MisalignedVector
             : Tag::OutOfBounds});
    op->erase();
  });
  return contracts;
}

LogicalResult mlir::kernel::verifyBounds(FuncOp scheduled, Rigor rigor) {
  Unscheduled plain(scheduled);
  FuncOp kernel = *plain.kernel;
  FailureOr<SmallVector<Contract>> contracts = findContracts(kernel);
  if (failed(contracts))
    return failure();
  BoundsVerifier verifier(plain, rigor);
  for (const Contract &contract : *contracts)
    if (failed(verifier.verify(contract)))
      return failure();
  auto verify = [&](Operation *op) -> WalkResult {
    if (isa<DescriptorLoadOp, DescriptorStoreOp>(op))
      return verifier.verifyAlignment(op);
    auto access = dyn_cast<AccessOp>(op);
    return access ? verifier.verify(access) : success();
  };
  if (kernel.walk(verify).wasInterrupted())
    return failure();

  for (auto [read, isCertain] : findUnprovedReads(kernel, plain.slots))
    if (isCertain || rigor == Rigor::Strict)
      return refuse(read, Tag::UninitializedRead,
                    "this " + getAccessNoun(read) + " of '" +
                        getBufferName(getBuffer(read)) +
                        "' reads only what has been written");
  return success();
}
