//===- Library.cpp - The functions that simulated code may call -----------===//

#include "Library.h"

#include "Hooks.h"
#include "NarrowFloats.h"
#include "Print.h"
#include "kernel/Intrinsics/Intrinsics.h"

#include <cstring>

using namespace kernelopt;
using namespace kernelopt::sim;

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

/// PTX's `max` ignores a NaN, and takes +0 to be above -0.
template <typename T>
static T maxNumber(T a, T b) {
  if (a == b)
    return std::signbit(a) ? b : a;
  return std::fmax(a, b);
}

template <typename T>
static T minNumber(T a, T b) {
  return -maxNumber(-a, -b);
}

static float divide(float a, float b) { return a / b; }

static float reciprocalRoot(float x) {
  return static_cast<float>(1 / std::sqrt(static_cast<double>(x)));
}

template <const NarrowFloat &Format>
static uint16_t narrowPair(float high, float low) {
  return Format.encode(high) << 8 | Format.encode(low);
}

template <const NarrowFloat &Format>
static uint32_t widenPair(uint32_t pair) {
  return f16.encode(Format.decode(pair >> 8)) << 16 |
         f16.encode(Format.decode(pair));
}

/// The back end widens and narrows some values that it only moves, so a NaN
/// must keep its bits. `bfloat` is passed as `half` is, in a vector register.
template <const NarrowFloat &Format, typename T>
static _Float16 narrow(T value) {
  uint32_t bits = Format.encode(value);
  if (std::isnan(value)) {
    auto single = std::bit_cast<uint32_t>(static_cast<float>(value));
    if (uint32_t payload = single << 9 >> (32 - Format.fractionBits))
      bits = single >> 31 << 15 | (Format.largest + 1) | payload;
  }
  return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
}

template <const NarrowFloat &Format, typename T>
static T widen(_Float16 narrow) {
  uint32_t bits = std::bit_cast<uint16_t>(narrow);
  double value = Format.decode(bits);
  if (!std::isnan(value))
    return static_cast<T>(value);
  constexpr uint32_t infinity = 0x7f800000;
  return std::bit_cast<float>(bits >> 15 << 31 | infinity |
                              bits << (32 - Format.fractionBits) >> 9);
}

static uint64_t runModel(const mlir::kernel::Intrinsic *intrinsic, uint64_t a,
                         uint64_t b, uint64_t c, uint64_t d) {
  std::array<uint64_t, mlir::kernel::Intrinsic::mostOperands> all = {a, b, c,
                                                                     d};
  return intrinsic->model({all.data(), intrinsic->operands.size()});
}

namespace {

struct Library {
  Library() {
    addHooks();
    addMath();
    addInstructions();
    addCompilerSupport();
  }

  template <typename Function>
  void addSymbol(const llvm::Twine &symbol, Function function) {
    symbols[symbol.str()] = reinterpret_cast<void *>(+function);
  }

  template <typename Function>
  void add(const llvm::Twine &name, Function function) {
    addSymbol("simulator." + name, function);
  }

  /// libdevice's functions have the names of libm's, to which the back end also
  /// lowers intrinsics.
  template <typename Single, typename Double>
  void addReal(llvm::StringRef name, Single *single, Double *wide) {
    addSymbol(name + "f", single);
    addSymbol(name, wide);
    add("__nv_" + name + "f", single);
    add("__nv_fast_" + name + "f", single);
    add("__nv_" + name, wide);
  }

  void addUnary(llvm::StringRef name, float (*single)(float),
                double (*wide)(double)) {
    addReal(name, single, wide);
  }

  void addBinary(llvm::StringRef name, float (*single)(float, float),
                 double (*wide)(double, double)) {
    addReal(name, single, wide);
  }

  void addHooks() {
    add("access", hooks::access);
    add("beginBuffer", hooks::beginBuffer);
    add("synchronize", hooks::synchronize);
    add("matrix", hooks::matrix);
    add("mapToPeer", getPeerAddress);
    add("copy", hooks::copy);
    add("step", hooks::step);
    add("exit", hooks::exit);
    add("vprintf", print);
    add("intrinsic", runModel);
    add("move.i32", [](uint32_t x) { return x; });
  }

  void addMath() {
#define UNARY(NAME) addUnary(#NAME, ::NAME##f, ::NAME)
#define BINARY(NAME) addBinary(#NAME, ::NAME##f, ::NAME)
    // clang-format off
    UNARY(acos); UNARY(acosh); UNARY(asin); UNARY(asinh); UNARY(atan);
    UNARY(atanh); UNARY(cbrt); UNARY(ceil); UNARY(cos); UNARY(cosh);
    UNARY(erf); UNARY(erfc); UNARY(exp); UNARY(exp10); UNARY(exp2);
    UNARY(expm1); UNARY(fabs); UNARY(floor); UNARY(log); UNARY(log10);
    UNARY(log1p); UNARY(log2); UNARY(nearbyint); UNARY(rint); UNARY(round);
    UNARY(roundeven); UNARY(sin); UNARY(sinh); UNARY(sqrt); UNARY(tan);
    UNARY(tanh); UNARY(trunc);
    BINARY(atan2); BINARY(copysign); BINARY(fmod); BINARY(pow);
    // clang-format on
#undef UNARY
#undef BINARY
    addUnary("rsqrt", reciprocalRoot, [](double x) { return 1 / ::sqrt(x); });
    addBinary("fmax", maxNumber, maxNumber);
    addBinary("fmin", minNumber, minNumber);
    addReal<float(float, float, float), double(double, double, double)>(
        "fma", ::fmaf, ::fma);
    addReal<void(float, float *, float *), void(double, double *, double *)>(
        "sincos", ::sincosf, ::sincos);
    add("__nv_fast_fdividef", divide);
    add("__nv_isnanf", [](float x) -> int { return std::isnan(x); });
    add("__nv_isnand", [](double x) -> int { return std::isnan(x); });
    add("__nv_isinff", [](float x) -> int { return std::isinf(x); });
    add("__nv_isinfd", [](double x) -> int { return std::isinf(x); });
    add("__nv_finitef", [](float x) -> int { return std::isfinite(x); });
    add("__nv_isfinited", [](double x) -> int { return std::isfinite(x); });
  }

  /// An approximate instruction is exact here, but does flush if it says so.
  template <auto Function, typename... Floats>
  void addApproximate(llvm::StringRef name) {
    add(name, Function);
    add(name + ".ftz", [](Floats... operands) {
      return flushSubnormal(Function(flushSubnormal(operands)...));
    });
  }

  void addInstructions() {
    addApproximate<::exp2f, float>("ex2.approx");
    addApproximate<::log2f, float>("lg2.approx");
    addApproximate<::sinf, float>("sin.approx");
    addApproximate<::cosf, float>("cos.approx");
    addApproximate<::sqrtf, float>("sqrt.approx");
    addApproximate<reciprocalRoot, float>("rsqrt.approx");
    addApproximate<divide, float, float>("div.full");
    add("cvt.e4m3x2.f32", narrowPair<e4m3>);
    add("cvt.e5m2x2.f32", narrowPair<e5m2>);
    add("cvt.f16x2.e4m3x2", widenPair<e4m3>);
    add("cvt.f16x2.e5m2x2", widenPair<e5m2>);
  }

  /// What compiler-rt and the C library would supply.
  void addCompilerSupport() {
    addSymbol("memcpy", ::memcpy);
    addSymbol("memmove", ::memmove);
    addSymbol("memset", ::memset);
    addSymbol("__truncsfhf2", narrow<f16, float>);
    addSymbol("__truncdfhf2", narrow<f16, double>);
    addSymbol("__truncsfbf2", narrow<bf16, float>);
    addSymbol("__truncdfbf2", narrow<bf16, double>);
    addSymbol("__extendhfsf2", widen<f16, float>);
    addSymbol("__extendhfdf2", widen<f16, double>);
    addSymbol("__extendbfsf2", widen<bf16, float>);
    addSymbol("__divti3", [](Wide a, Wide b) { return a / b; });
    addSymbol("__modti3", [](Wide a, Wide b) { return a % b; });
    addSymbol("__udivti3",
              [](UnsignedWide a, UnsignedWide b) { return a / b; });
    addSymbol("__umodti3",
              [](UnsignedWide a, UnsignedWide b) { return a % b; });
  }

  llvm::StringMap<void *> symbols;
};

} // namespace

const llvm::StringMap<void *> &sim::getLibrary() {
  static const Library library;
  return library.symbols;
}
