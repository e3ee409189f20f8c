//===- Remedies.h - What to do about a declined optimisation --------------===//

#ifndef KERNEL_LIB_REPORT_REMEDIES_H
#define KERNEL_LIB_REPORT_REMEDIES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::kernel {

/// What an author can change, given the text of a `sched.declined`. It is empty
/// for a reason that is not known here.
llvm::StringRef findRemedy(llvm::StringRef reason);

} // namespace mlir::kernel

#endif // KERNEL_LIB_REPORT_REMEDIES_H
