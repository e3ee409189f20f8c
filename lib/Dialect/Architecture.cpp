//===- Architecture.cpp - The GPUs that can be targeted -------------------===//

#include "kernel/Dialect/Architecture.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mlir::kernel;

ArrayRef<Architecture> Architecture::getAll() {
  constexpr int64_t kib = 1024;
  static const Architecture all[] = {
      {"sm_80", 80, 78, 163 * kib, 2048},  {"sm_89", 89, 84, 99 * kib, 1536},
      {"sm_90a", 90, 83, 227 * kib, 2048}, {"sm_100", 100, 86, 227 * kib, 2048},
      {"sm_120", 120, 87, 99 * kib, 1536},
  };
  return all;
}

const Architecture *Architecture::find(StringRef name) {
  for (const Architecture &architecture : getAll())
    if (architecture.name == name)
      return &architecture;
  return nullptr;
}

const Architecture *Architecture::findOrReport(StringRef name,
                                               Location location) {
  if (const Architecture *found = find(name))
    return found;
  InFlightDiagnostic error = emitError(location)
                             << "unknown architecture '" << name
                             << "'; the choices are ";
  llvm::interleaveComma(getAll(), error,
                        [&](const Architecture &a) { error << a.name; });
  return nullptr;
}
