//===- BoundsDiagnostics.cpp - Explaining an access that is not proved ----===//

#include "Bounds.h"
#include "Witness.h"
#include "kernel/Dialect/Authors.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Parts.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;

static std::string describeDimension(const Obligation &obligation) {
  return llvm::formatv("dimension {0} of '{1}'", obligation.dimension,
                       getBufferName(getBuffer(obligation.access)));
}

static void attachWitness(InFlightDiagnostic &error,
                          const Obligation &obligation, Proof proof,
                          Prover &prover) {
  Term index = obligation.index, extent = obligation.extent;
  Valuation example =
      prover.findPlainExample(proof.failing, std::move(proof.failure.example),
                              {notNegative(index + 1) & atMost(index, extent)});
  SmallVector<std::string> clauses = describeExample(extent, example);
  if (clauses.empty() || !extent->is(TermNode::Kind::Variable))
    clauses.push_back(describeExtent(getBuffer(obligation.access),
                                     obligation.dimension,
                                     example.evaluate(extent)));
  for (Term term : {index, obligation.mask,
                    prover.facts.getPathCondition(obligation.access)})
    for (const std::string &clause : describeExample(term, example))
      if (!llvm::is_contained(clauses, clause))
        clauses.push_back(clause);
  AccessOp access = obligation.access;
  StringRef verb = isa<LoadOp>(access)    ? " reads"
                   : isa<StoreOp>(access) ? " writes"
                                          : " updates";
  error.attachNote(access.getLoc()) << describeWitness(
      clauses,
      describeElement(access, example.evaluate(obligation.point.element)) +
          verb + " index " + spell(example.evaluate(index)));
}

static void attachSelects(InFlightDiagnostic &diagnostic, AccessOp load) {
  for (arith::SelectOp select :
       findHidingSelects(cast<LoadOp>(*load), Reach::Broadcasts))
    diagnostic.attachNote(select.getLoc())
        << "pass this select's condition as the load's mask";
}

/// A load that the author did not write is that of a gather.
static std::string getNoun(AccessOp access) {
  return isExpanded(access) ? "gather" : getAccessNoun(access).str();
}

static void attachRemedy(InFlightDiagnostic &error,
                         const Obligation &obligation) {
  AccessOp access = obligation.access;
  bool hasData = obligation.index->hasData;
  Diagnostic &note = error.attachNote(access.getLoc());
  note << "bound the index on both sides with "
       << (isExpanded(access) ? "" : "a mask, ");
  if (!isFromPython(access.getLoc()))
    note << (hasData ? "an assert" : "a require") << " or a clamp, or mark the "
         << getNoun(access) << " {guarded}";
  else
    note << (hasData ? "tl.device_assert" : "tl.require")
         << " or a clamp, or pass "
         << (isExpanded(access) ? "unproved=\"guard\" to jit"
                                : "guarded=True to the " + getNoun(access));
  note << " to check it on the device";
}

static InFlightDiagnostic reportUnproved(const Obligation &obligation,
                                         Proof proof, bool isSpeculative,
                                         Prover &prover) {
  AccessOp access = obligation.access;
  std::string noun = getNoun(access);
  std::string place = describeDimension(obligation);
  bool hasWitness = proof.failure.answer == Answer::Possible;
  InFlightDiagnostic error =
      isSpeculative
          ? report(
                access.getLoc(), Tag::SpeculativeLoad,
                "load runs even where the select discards it, and can leave " +
                    place)
      : hasWitness ? report(access.getLoc(), Tag::OutOfBounds,
                            noun + " can leave " + place)
                   : report(access.getLoc(), Tag::Undecided,
                            "cannot decide whether this " + noun +
                                " stays inside " + place);
  if (hasWitness)
    attachWitness(error, obligation, std::move(proof), prover);
  else if (!isSpeculative)
    error.attachNote(access.getLoc()) << describeLimits(proof.failure);
  if (isSpeculative)
    attachSelects(error, access);
  else
    attachRemedy(error, obligation);
  return error;
}

void Refusals::add(const Obligation &obligation, Proof proof,
                   bool isSpeculative, Prover &prover) {
  Location place = locateWhole(obligation.point.op->getLoc());
  Term index = isSpeculative || obligation.index->isConstant()
                   ? Term()
                   : obligation.index;
  for (Cause &cause : causes) {
    // An unrolled loop repeats its accesses, and so does splitting a tile.
    if (!isa<UnknownLoc>(place) && llvm::is_contained(cause.places, place))
      return;
    if (!index || cause.index != index)
      continue;
    cause.places.push_back(place);
    cause.error.attachNote(place)
        << "this " << getNoun(obligation.access)
        << " has the same index, and is not proved to stay inside "
        << describeDimension(obligation) << " either";
    return;
  }
  causes.push_back(
      {index,
       {place},
       reportUnproved(obligation, std::move(proof), isSpeculative, prover)});
}

void Refusals::flush() {
  for (Cause &cause : causes)
    cause.error.report();
  causes.clear();
}

void mlir::kernel::warnOfSelects(const Obligation &obligation) {
  InFlightDiagnostic warning =
      emitWarning(obligation.point.op->getLoc())
      << "load runs even where the select discards it, and will fault if it "
         "leaves "
      << describeDimension(obligation) << " ["
      << getSpelling(Tag::SpeculativeLoad) << "]";
  attachSelects(warning, obligation.access);
}
