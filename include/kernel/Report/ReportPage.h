//===- ReportPage.h - The report as a picture -----------------------------===//

#ifndef KERNEL_REPORT_REPORTPAGE_H
#define KERNEL_REPORT_REPORTPAGE_H

#include "kernel/Target/Assemble.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir::kernel {

/// One page of HTML, with no script and no reference to another file, from the
/// JSON of a report. It quotes the lines that the report points at: from
/// `source` if they are in `sourceName`, and otherwise from the disk. `usage`
/// is empty, or has an item for each kernel.
std::string writeReportPage(llvm::StringRef report, llvm::StringRef sourceName,
                            llvm::StringRef source,
                            llvm::ArrayRef<ThreadUsage> usage);

} // namespace mlir::kernel

#endif // KERNEL_REPORT_REPORTPAGE_H
