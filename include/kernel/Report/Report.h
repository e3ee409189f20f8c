//===- Report.h - What the compiler decided, as JSON ----------------------===//

#ifndef KERNEL_REPORT_REPORT_H
#define KERNEL_REPORT_REPORT_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::kernel {

/// The report on every kernel of a module, as JSON.
std::string writeReport(ModuleOp module, StringRef architecture);

} // namespace mlir::kernel

#endif // KERNEL_REPORT_REPORT_H
