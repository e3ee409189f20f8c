//===- Architecture.cpp - The GPUs that can be targeted -------------------===//

#include "kernel/Hardware/Architecture.h"

#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mlir::kernel;

ArrayRef<StringLiteral> mlir::kernel::getFeatureNames() {
  static constexpr StringLiteral names[] = {"float8",
                                            "float8_mma",
                                            "bf16_atomics",
                                            "clusters",
                                            "dependent_launch",
                                            "try_wait",
                                            "stmatrix",
                                            "tma",
                                            "device_tensor_maps",
                                            "wgmma"};
  return names;
}

static uint32_t getBits(std::initializer_list<Feature> features) {
  uint32_t bits = 0;
  for (Feature feature : features)
    bits |= 1U << unsigned(feature);
  return bits;
}

ArrayRef<Architecture> Architecture::getAll() {
  constexpr int64_t kib = 1024;
  using enum Feature;
  static const uint32_t sinceHopper =
      getBits({Float8, Bfloat16Atomics, Clusters, DependentLaunch, TryWait,
               Stmatrix, TMA});
  static const Architecture all[] = {
      {"sm_80", 80, 78, 163 * kib, 2048, 0},
      {"sm_89", 89, 84, 99 * kib, 1536, getBits({Float8, Float8Mma})},
      {"sm_90a", 90, 83, 227 * kib, 2048,
       sinceHopper | getBits({DeviceTensorMaps, Wgmma})},
      {"sm_100", 100, 86, 227 * kib, 2048, sinceHopper},
      {"sm_120", 120, 87, 99 * kib, 1536, sinceHopper | getBits({Float8Mma})},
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
