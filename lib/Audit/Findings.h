//===- Findings.h - The false beliefs of one launch -----------------------===//

#ifndef KERNEL_LIB_AUDIT_FINDINGS_H
#define KERNEL_LIB_AUDIT_FINDINGS_H

#include "Interpreter.h"

namespace mlir::kernel::audit {

enum class Belief {
  Term,
  Range,
  Divisor,
  Limit,
  Symbol,
  Fact,
  Bounds,
  View,
  Step,
  Vector,
  Mask,
  Threads,
};

struct Finding {
  Belief belief;
  Location location;
  /// "The compiler believes that `claim`, but `truth`."
  std::string claim, truth;
  SmallVector<std::pair<Location, std::string>, 3> notes = {};
};

/// Keeps the first finding of each kind: the first of all is the likely cause,
/// and the others show what came of it.
class Findings {
public:
  /// `stage` names the IR that is run.
  Findings(StringRef kernel, StringRef stage) : kernel(kernel), stage(stage) {}

  bool has(Belief belief) const { return llvm::is_contained(seen, belief); }
  /// Adds where `run` has got to.
  void add(const Finding &finding, const Interpreter &run);
  kernelopt::Status take();

private:
  StringRef kernel, stage;
  SmallVector<Belief> seen;
  std::optional<kernelopt::Error> error;
};

/// "element [1, 5]" of a tile of `type`, or "its one element" of a scalar.
std::string describeElement(Type type, size_t element);

} // namespace mlir::kernel::audit

#endif // KERNEL_LIB_AUDIT_FINDINGS_H
