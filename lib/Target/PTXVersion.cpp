//===- PTXVersion.cpp - The oldest PTX that is right for a program --------===//
//
// The versions are those of each instruction's "PTX ISA Notes" in the PTX
// manual. An instruction that is missing here cannot go unnoticed: every ptxas
// and driver refuses one that is newer than the version declared.
//
//===----------------------------------------------------------------------===//

#include "PTXVersion.h"

#include "kernel/Runtime/TensorMap.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace kernelopt;
using llvm::StringRef;

namespace {
/// An instruction whose name has the first of `words`, and then the other,
/// needs `version`, which is 81 for 8.1.
struct Rule {
  unsigned version;
  std::array<StringRef, 2> words;
  /// The one target that it is about, if not all.
  StringRef target = {};
};
} // namespace

/// It came with CUDA 11.8. Nothing older is tested.
constexpr unsigned oldestVersion = 78;

static constexpr Rule rules[] = {
    {80, {".target sm_90a"}},
    {86, {".target sm_100"}},
    {87, {".target sm_120"}},
    {81, {"cvt.", ".e4m3x2"}, "sm_89"},
    {81, {"cvt.", ".e5m2x2"}, "sm_89"},
    {81, {".satfinite.f16"}},
    {81, {".satfinite.bf16"}},
    {81, {".satfinite.tf32"}},
    {81, {"atom.", ".v2."}},
    {81, {"atom.", ".v4."}},
    {81, {"atom.", ".v8."}},
    {81, {"red.", ".v2."}},
    {81, {"red.", ".v4."}},
    {81, {"red.", ".v8."}},
    {81, {"st.async"}},
    {81, {"red.async"}},
    {82, {".mmio."}},
    {83, {".b128"}},
    {83, {"used_bytes_mask"}},
    {83, {"tensormap."}},
    {83, {".tensormap::"}},
    {84, {".b128", ".sys"}},
    {84, {"mma.sync", ".e4m3"}},
    {84, {"mma.sync", ".e5m2"}},
    {84, {"wgmma.", ".s8.u8"}},
    {84, {"wgmma.", ".u8.s8"}},
    // 8.3 has it, but the assemblers of CUDA 12.3 and 12.4 count the stride in
    // units of 16 bytes. This keeps their drivers from loading the kernel.
    {85, {"tensormap.replace", ".global_stride"}},
    {87, {"mma.sync", ".f16.e4m3"}},
    {87, {"mma.sync", ".f16.e5m2"}},
};

static bool applies(const Rule &rule, StringRef ptx) {
  for (size_t at = ptx.find(rule.words[0]); at != StringRef::npos;
       at = ptx.find(rule.words[0], at + 1)) {
    // "red." also ends "shared.".
    if (llvm::isAlpha(ptx[at]) && at > 0 && llvm::isAlnum(ptx[at - 1]))
      continue;
    StringRef instruction = ptx.substr(at).take_until(llvm::isSpace);
    if (llvm::all_of(llvm::drop_begin(rule.words), [&](StringRef word) {
          return instruction.contains(word);
        }))
      return true;
  }
  return false;
}

/// Before 8.1 a kernel has 4 KiB for its parameters.
static bool mayHaveLargeParameters(const KernelDescription &kernel) {
  size_t perMap = sizeof(EncodedTensorMap) + alignof(EncodedTensorMap);
  return kernel.parameters.size() * sizeof(uint64_t) +
             kernel.tensorMaps.size() * perMap >
         4096;
}

/// A TMA load may name its own block's memory as `.shared::cta` only from 8.6
/// on.
/// `.shared::cluster` takes the same addresses, and on sm_90a is the same
/// machine instruction. Later targets need 8.6 anyway, and on sm_120 it would
/// be a call.
static void respellLoads(std::string &ptx) {
  constexpr std::string_view own = "d.shared::cta.global.mbarrier",
                             any = "d.shared::cluster.global.mbarrier";
  for (size_t at = ptx.find(own); at != std::string::npos;
       at = ptx.find(own, at))
    ptx.replace(at, own.size(), any);
}

void mlir::kernel::declareLowestVersion(std::string &ptx,
                                        const ProgramDescription &program) {
  if (program.architecture == "sm_90a")
    respellLoads(ptx);
  unsigned version = llvm::any_of(program.kernels, mayHaveLargeParameters)
                         ? 81
                         : oldestVersion;
  for (const Rule &rule : rules)
    if (rule.version > version &&
        (rule.target.empty() || rule.target == program.architecture) &&
        applies(rule, ptx))
      version = rule.version;
  size_t start = ptx.find(".version ");
  ptx.replace(start, ptx.find('\n', start) - start,
              llvm::formatv(".version {0}.{1}", version / 10, version % 10));
}
