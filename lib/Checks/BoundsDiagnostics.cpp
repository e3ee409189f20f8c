//===- BoundsDiagnostics.cpp - Explaining an access that is not proved ----===//

#include "Bounds.h"
#include "Witness.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"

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

void mlir::kernel::reportUnproved(const Obligation &obligation, Proof proof,
                                  bool isSpeculative, Prover &prover) {
  AccessOp access = obligation.access;
  std::string noun = getAccessNoun(access).str();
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
    return attachSelects(error, access);
  error.attachNote(access.getLoc())
      << "bound the index on both sides with a mask, "
      << (obligation.index->hasData ? "an assert" : "a require")
      << " or a clamp, or mark the " << noun
      << " {guarded} to check it on the device";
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
