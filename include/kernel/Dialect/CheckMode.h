//===- CheckMode.h - What the passes of check mode agree on ---------------===//

#ifndef KERNEL_DIALECT_CHECKMODE_H
#define KERNEL_DIALECT_CHECKMODE_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace mlir::kernel {

/// What a kernel is compiled to check.
struct CheckRequest {
  struct Argument {
    /// In a kernel that is `may_alias`, only those of one group overlap.
    unsigned group = 0;
    /// The pairs that describe its gaps; see `ArgumentCheck`.
    unsigned gapLevels = 0;
    bool isPartlyUnwritten = false;
  };

  /// Whether the code itself looks for races between blocks, as it must on a
  /// GPU.
  bool findsRaces = false;
  /// Those that are left out have the defaults.
  std::vector<Argument> arguments;

  /// Reads "races 0,1,0 1,0,1": the word if `findsRaces`, and then the three
  /// numbers of each argument.
  static std::optional<CheckRequest> parse(llvm::StringRef text);
};

/// On a load that gives, in place of each byte, 0 if it has been written and
/// 255 if not. Until the lowering it is an ordinary load, but must stay one.
constexpr llvm::StringLiteral readsMarksAttrName = "check.reads_marks";

/// On a guard that reports a use of what nothing has written. Its index counts
/// from 1 in the kernel's `check.loads`.
constexpr llvm::StringLiteral reportsUseAttrName = "check.reports_use";

/// On a kernel: the location of each such load, named for its buffer.
constexpr llvm::StringLiteral checkedLoadsAttrName = "check.loads";

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_CHECKMODE_H
