//===- Trace.cpp - Looking inside proofs ----------------------------------===//

#include "kernel/Prover/Trace.h"

#include "kernel/Analysis/TermPrinter.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Prover/Wording.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;

static thread_local ProofTrace *current = nullptr;

ProofTrace::ProofTrace(raw_ostream *stream, std::string folder)
    : stream(stream), folder(std::move(folder)),
      outer(std::exchange(current, this)) {}

ProofTrace::~ProofTrace() { current = outer; }

ProofTrace *ProofTrace::getCurrent() { return current; }

static std::string getFileName(const Decision &decision) {
  return llvm::formatv("query-{0,0+5}.smt2", decision.query);
}

/// The answer in the words given for each, and the method that found it.
static std::string describe(const Decision &decision, StringRef never,
                            StringRef possible) {
  if (decision.answer == Answer::Undecided)
    return "undecided: " + describeLimits(decision);
  return llvm::formatv("{0}, by {1}", decision.isNever() ? never : possible,
                       getName(decision.method));
}

namespace {
/// The lines about one obligation or question, which share their names.
class Explanation {
public:
  void addOp(Operation *op) {
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
      out << place.getFilename().getValue() << ":" << place.getLine() << ":"
          << place.getColumn() << ": ";
    out << op->getName() << "\n";
  }

  void add(StringRef label, Term term) {
    out << label << printer.print(term) << "\n";
    collectParts(term, parts);
  }

  /// The conjuncts of `all` that `asked` does not have.
  void addFacts(Term all, Term asked) {
    SmallVector<Term, 4> own = getConjuncts(asked);
    for (Term fact : getConjuncts(all))
      if (!fact->isFalse() && !llvm::is_contained(own, fact))
        add("    fact: ", fact);
  }

  void addAnswer(const Decision &decision, StringRef never,
                 StringRef possible) {
    out << "    " << describe(decision, never, possible);
    if (decision.query)
      out << " (" << getFileName(decision) << ")";
    out << "\n";
  }

  std::string finish() {
    for (Term part : parts) {
      if (!part->is(TermNode::Kind::Variable))
        continue;
      out << "  where " << printer.print(part) << " is in [" << part->range.low
          << ", " << part->range.high << "]";
      if (part->divisor > 1)
        out << ", a multiple of " << part->divisor;
      out << "\n";
    }
    for (const std::string &definition : printer.getDefinitions())
      out << "  where " << definition << "\n";
    return text;
  }

private:
  std::string text;
  llvm::raw_string_ostream out{text};
  TermPrinter printer;
  TermSet parts;
};
} // namespace

void ProofTrace::explainProof(Operation *op, Term goal,
                              ArrayRef<std::pair<Term, Proof>> parts) {
  if (!stream)
    return;
  Explanation explanation;
  explanation.addOp(op);
  if (parts.empty()) {
    explanation.add("  goal: ", goal);
    explanation.addAnswer({Answer::Never}, "proved", "");
  }
  for (const auto &[part, proof] : parts) {
    explanation.add("  goal: ", part);
    explanation.addFacts(proof.failing, ~part);
    for (Term check : proof.launchChecks)
      explanation.add("    launch check: ", check);
    explanation.addAnswer(proof.failure, "proved", "can fail");
  }
  *stream << explanation.finish();
}

void ProofTrace::explainQuestion(ArrayRef<Point> points, Term condition,
                                 Term withFacts, const Decision &decision) {
  if (!stream)
    return;
  Explanation explanation;
  for (const Point &point : points)
    explanation.addOp(point.op);
  explanation.add("  question: ", condition);
  explanation.addFacts(withFacts, condition);
  explanation.addAnswer(decision, "never", "possible");
  *stream << explanation.finish();
}

void ProofTrace::dump(Term condition, Decision &decision) {
  if (folder.empty() || !error.empty())
    return;
  if (!decision.query)
    decision.query = ++queries;
  llvm::Error failure = llvm::writeToOutput(
      folder + "/" + getFileName(decision), [&](raw_ostream &file) {
        file << "; " << describe(decision, "unsat", "sat") << "\n"
             << writeSmtLib(condition);
        return llvm::Error::success();
      });
  if (failure)
    error = llvm::toString(std::move(failure));
}
