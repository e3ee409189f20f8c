//===- TermPrinter.h - Terms as text --------------------------------------===//

#ifndef KERNEL_ANALYSIS_TERMPRINTER_H
#define KERNEL_ANALYSIS_TERMPRINTER_H

#include "kernel/Analysis/Term.h"

#include "llvm/ADT/StringMap.h"

namespace mlir::kernel {

/// Spells terms that are to be read together. Different symbols get different
/// names, and a long part is named `t1`, `t2` and so on, so the text grows with
/// the number of parts however often they are shared.
class TermPrinter {
public:
  std::string print(Term term);
  /// The author's name if there is one, as in `n` or `x.shape[0]`. Otherwise it
  /// tells the op and its line, as in `load@12`.
  std::string getName(const Symbol &symbol);
  /// "t1 = ...", for each part that has been named.
  ArrayRef<std::string> getDefinitions() const { return definitions; }

private:
  std::string printPart(Term term);
  std::string printOperand(Term term);
  std::string printSum(const Polynomial &sum);
  std::string printTest(Term difference, StringRef relation);

  DenseMap<Term, std::string> parts;
  DenseMap<Symbol, std::string> names;
  llvm::StringMap<unsigned> namesakes;
  SmallVector<std::string> definitions;
};

/// The name that the author gave a loop's block argument; empty if unknown.
StringRef getVariableName(Value value);

} // namespace mlir::kernel

#endif // KERNEL_ANALYSIS_TERMPRINTER_H
