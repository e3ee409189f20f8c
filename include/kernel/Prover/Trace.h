//===- Trace.h - Looking inside proofs ------------------------------------===//

#ifndef KERNEL_PROVER_TRACE_H
#define KERNEL_PROVER_TRACE_H

#include "kernel/Prover/Prover.h"

namespace mlir::kernel {

/// While it lives, it hears of what every prover on this thread does.
class ProofTrace {
public:
  /// Explains to `stream` unless that is null, and writes each query to a file
  /// in `folder`, which exists, unless that is empty.
  ProofTrace(raw_ostream *stream, std::string folder);
  ProofTrace(const ProofTrace &) = delete;
  ProofTrace &operator=(const ProofTrace &) = delete;
  ~ProofTrace();

  /// Null if there is none.
  static ProofTrace *getCurrent();

  /// `parts` has the last attempt at each conjunct of `goal` that was tried.
  void explainProof(Operation *op, Term goal,
                    ArrayRef<std::pair<Term, Proof>> parts);
  /// `withFacts` is `condition` and what holds where `points` run.
  void explainQuestion(ArrayRef<Point> points, Term condition, Term withFacts,
                       const Decision &decision);
  /// Writes a query and its answer so far. Numbers it, the first time.
  void dump(Term condition, Decision &decision);

  /// Why a file could not be written; empty if all were.
  StringRef getError() const { return error; }

private:
  raw_ostream *stream;
  std::string folder, error;
  unsigned queries = 0;
  ProofTrace *outer;
};

/// A script in SMT-LIB 2 that is satisfiable just if `condition` can hold. It
/// gives each operation its exact meaning and uses no lemma, so another solver
/// can give a second opinion.
std::string writeSmtLib(Term condition);

} // namespace mlir::kernel

#endif // KERNEL_PROVER_TRACE_H
