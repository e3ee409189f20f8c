//===- Inspection.cpp - Flags for looking inside a compile ----------------===//

#include "Inspection.h"

#include "kernel/Dialect/Statistics.h"
#include "kernel/Prover/Trace.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Debug.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace mlir::kernel;

static Exit failToDump(const std::string &reason) {
  return conclude(kernelopt::makeError(kernelopt::ErrorKind::Input,
                                       "cannot write the queries: " + reason));
}

Exit InspectionFlags::watch(function_ref<Exit()> body) const {
  const std::string &folder = smtFolder;
  if (!folder.empty())
    if (std::error_code code = llvm::sys::fs::create_directories(folder))
      return failToDump("'" + folder + "': " + code.message());
  auto types = llvm::map_to_vector(
      debugTypes, [](const std::string &type) { return type.c_str(); });
  llvm::setCurrentDebugTypes(types.data(), types.size());
  llvm::DebugFlag = !types.empty();
  Statistics counts;
  std::optional<ProofTrace> trace;
  if (explain || !folder.empty())
    trace.emplace(explain ? &llvm::errs() : nullptr, folder);
  Exit exit = body();
  if (statistics)
    counts.print(llvm::errs());
  return trace && !trace->getError().empty()
             ? failToDump(trace->getError().str())
             : exit;
}
