//===- LibdeviceFunctions.cpp - What libdevice's functions compute --------===//
//
// Many are one instruction, and take its model. The others are computed as long
// doubles and rounded once, which libdevice matches to a few last places.
//
//===----------------------------------------------------------------------===//

#include "kernel/Intrinsics/Intrinsics.h"

#include "llvm/ADT/Twine.h"

#include <bit>
#include <cmath>
#include <numbers>

using namespace mlir::kernel;
using llvm::StringRef;
using llvm::Twine;
using Real = long double;

constexpr Real pi = std::numbers::pi_v<Real>;
constexpr Real rootOfTwo = std::numbers::sqrt2_v<Real>;

/// The least double from 0 at which `isReached` holds. Doubles that are not
/// negative are ordered as their bits are.
template <typename Test>
static Real bisect(Test isReached) {
  uint64_t low = 0, high = std::bit_cast<uint64_t>(HUGE_VAL);
  while (low < high) {
    uint64_t middle = (low + high) / 2;
    if (isReached(std::bit_cast<double>(middle)))
      high = middle;
    else
      low = middle + 1;
  }
  return std::bit_cast<double>(low);
}

static Real invertErfc(Real y);

static Real invertErf(Real y) {
  Real size = std::abs(y);
  return std::copysign(size <= 0.5
                           ? bisect([&](Real x) { return std::erf(x) >= size; })
                           : invertErfc(1 - size),
                       y);
}

static Real invertErfc(Real y) {
  if (!(y >= 0 && y <= 2))
    return NAN;
  if (y >= 0.5)
    return invertErf(1 - y);
  return y == 0 ? HUGE_VALL : bisect([&](Real x) { return std::erfc(x) <= y; });
}

/// Past 100, erfc nears the end of a long double's range.
static Real scaleErfc(Real x) {
  if (!(x > 100))
    return std::exp(x * x) * std::erfc(x);
  Real t = 1 / (2 * x * x);
  return (1 - t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t)))) /
         (x * std::sqrt(pi));
}

/// The modified Bessel function of order 0 or 1, whose series has terms of one
/// sign. No double holds its value at 1000.
static Real sumBesselI(int order, Real x) {
  Real half = std::clamp<Real>(x, -1000, 1000) / 2;
  Real term = order ? half : 1, sum = term;
  for (int k = 1; std::abs(term) > std::abs(sum) * 0x1p-64L; ++k)
    sum += term *= half * half / (k * (k + order));
  return std::isnan(x) ? x : sum;
}

/// The argument is reduced exactly, so that whole numbers give zero.
static Real sinPi(Real x) {
  Real turn = std::remainder(x, Real(2));
  if (std::abs(turn) > 0.5)
    turn = std::copysign(Real(1), turn) - turn;
  return turn == 0 ? std::copysign(Real(0), x) : std::sin(pi * turn);
}

static Real cosPi(Real x) {
  return sinPi(0.5L - std::abs(std::remainder(x, Real(2))));
}

template <typename... Reals>
static Real getNorm(Reals... x) {
  return (std::isinf(x) || ...) ? HUGE_VALL
                                : std::sqrt(((Real(x) * Real(x)) + ...));
}

static int64_t roundAway(Real x) {
  if (std::abs(std::round(x)) < 0x1p63L)
    return int64_t(std::round(x));
  return x > 0 ? INT64_MAX : INT64_MIN;
}

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <typename T>
static Intrinsic::Register getRegister() {
  return {8 * sizeof(T), std::is_floating_point_v<T>};
}

namespace {
struct Table {
  Table() {
    addInstructions();
    addConversions();
    addIntegers();
    addReals<float>("f");
    addReals<double>("");
    addSingles();
  }

  /// `Result` and `Operands` are the types that libdevice declares.
  template <typename Result, typename... Operands, typename Function>
  void add(const Twine &name, Function function) {
    entries[("__nv_" + name).str()] = {
        getRegister<Result>(),
        {getRegister<Operands>()...},
        [=](llvm::ArrayRef<uint64_t> x) -> uint64_t {
          // Braces evaluate from left to right.
          std::tuple operands{
              std::bit_cast<Operands>(BitsOf<Operands>(x.consume_front()))...};
          return std::bit_cast<BitsOf<Result>>(
              Result(std::apply(function, operands)));
        }};
  }

  void alias(const Twine &name, const Twine &opcode) {
    Intrinsic &entry = entries[("__nv_" + name).str()];
    entry = *Intrinsic::findInstruction(opcode.str());
    entry.assembly.clear();
  }

  /// Libdevice's suffix for each way to round, and PTX's.
  static constexpr std::pair<StringRef, StringRef> roundings[] = {
      {"_rn", ".rn"}, {"_rz", ".rz"}, {"_rd", ".rm"}, {"_ru", ".rp"}};

  void addInstructions() {
    for (auto [suffix, mode] : roundings) {
      for (StringRef head : {"add", "sub", "mul", "div", "rcp", "sqrt"}) {
        alias("f" + head + suffix, head + mode + ".f32");
        alias("d" + head + suffix, head + mode + ".f64");
      }
      alias("fmaf" + suffix, "fma" + mode + ".f32");
      alias("fma" + suffix, "fma" + mode + ".f64");
    }
    for (auto [name, opcode] :
         std::initializer_list<std::pair<StringRef, StringRef>>{
             {"abs", "abs.s32"},
             {"llabs", "abs.s64"},
             {"brev", "brev.b32"},
             {"brevll", "brev.b64"},
             {"clz", "clz.b32"},
             {"clzll", "clz.b64"},
             {"popc", "popc.b32"},
             {"popcll", "popc.b64"},
             {"min", "min.s32"},
             {"max", "max.s32"},
             {"umin", "min.u32"},
             {"umax", "max.u32"},
             {"llmin", "min.s64"},
             {"llmax", "max.s64"},
             {"ullmin", "min.u64"},
             {"ullmax", "max.u64"},
             {"mulhi", "mul.hi.s32"},
             {"umulhi", "mul.hi.u32"},
             {"mul64hi", "mul.hi.s64"},
             {"umul64hi", "mul.hi.u64"},
             {"mul24", "mul24.lo.s32"},
             {"umul24", "mul24.lo.u32"},
             {"sad", "sad.s32"},
             {"usad", "sad.u32"},
             {"saturatef", "cvt.sat.f32.f32"},
             {"llrintf", "cvt.rni.s64.f32"},
             {"llrint", "cvt.rni.s64.f64"},
             {"rcp64h", "rcp.approx.ftz.f64"},
             {"frsqrt_rn", "rsqrt.approx.f32"}})
      alias(name, opcode);
  }

  void addConversions() {
    using Names = std::initializer_list<std::pair<StringRef, StringRef>>;
    for (auto [suffix, mode] : roundings) {
      alias("double2float" + suffix, "cvt" + mode + ".f32.f64");
      for (auto [real, realType] : Names{{"float", ".f32"}, {"double", ".f64"}})
        for (auto [whole, wholeType] : Names{{"int", ".s32"},
                                             {"uint", ".u32"},
                                             {"ll", ".s64"},
                                             {"ull", ".u64"}}) {
          alias(real + "2" + whole + suffix,
                "cvt" + mode + "i" + wholeType + realType);
          // A double holds every 32-bit integer, so there is one such function.
          if (real == "float" || whole.ends_with("ll") || mode == ".rn")
            alias(whole + "2" + real + suffix,
                  "cvt" + mode + realType + wholeType);
        }
    }
    for (StringRef whole : {"int", "uint"}) {
      add<float, uint32_t>(whole + "_as_float", std::bit_cast<float, uint32_t>);
      add<uint32_t, float>("float_as_" + whole, std::bit_cast<uint32_t, float>);
    }
    auto getBits = std::bit_cast<uint64_t, double>;
    add<double, uint64_t>("longlong_as_double",
                          std::bit_cast<double, uint64_t>);
    add<uint64_t, double>("double_as_longlong", getBits);
    add<uint32_t, double>("double2loint", getBits);
    add<uint32_t, double>("double2hiint",
                          [=](double x) { return getBits(x) >> 32; });
    add<double, uint32_t, uint32_t>(
        "hiloint2double", [](uint64_t high, uint64_t low) {
          return std::bit_cast<double>(high << 32 | low);
        });
  }

  void addIntegers() {
    auto findFirst = [](uint64_t x) { return x ? std::countr_zero(x) + 1 : 0; };
    auto halveDown = [](int64_t a, int64_t b) { return (a + b) >> 1; };
    auto halveUp = [](int64_t a, int64_t b) { return (a + b + 1) >> 1; };
    add<uint32_t, uint32_t, uint32_t, uint32_t>(
        "byte_perm", [](uint64_t low, uint64_t high, uint64_t selectors) {
          return Intrinsic::findInstruction("prmt.b32")
              ->model({low, high, selectors & 0x7777});
        });
    add<int, uint32_t>("ffs", findFirst);
    add<int, uint64_t>("ffsll", findFirst);
    add<int, int, int>("hadd", halveDown);
    add<int, int, int>("rhadd", halveUp);
    add<uint32_t, uint32_t, uint32_t>("uhadd", halveDown);
    add<uint32_t, uint32_t, uint32_t>("urhadd", halveUp);
  }

  template <typename T>
  void addReals(StringRef suffix) {
    auto unary = [&](StringRef name, Real (*function)(Real)) {
      add<T, T>(name + suffix, function);
    };
    unary("sinpi", sinPi);
    unary("cospi", cosPi);
    unary("exp10", ::exp10l);
    unary("rcbrt", [](Real x) { return 1 / std::cbrt(x); });
    unary("logb", ::logbl);
    unary("tgamma", ::tgammal);
    unary("lgamma", [](Real x) {
      int sign = 0;
      return ::lgammal_r(x, &sign);
    });
    unary("j0", ::j0l);
    unary("j1", ::j1l);
    unary("y0", ::y0l);
    unary("y1", ::y1l);
    unary("cyl_bessel_i0", [](Real x) { return sumBesselI(0, x); });
    unary("cyl_bessel_i1", [](Real x) { return sumBesselI(1, x); });
    unary("erfinv", invertErf);
    unary("erfcinv", invertErfc);
    unary("erfcx", scaleErfc);
    unary("normcdf", [](Real x) { return std::erfc(-x / rootOfTwo) / 2; });
    unary("normcdfinv", [](Real x) { return -rootOfTwo * invertErfc(2 * x); });

    auto norm = [](auto... x) { return getNorm(x...); };
    auto reciprocalNorm = [](auto... x) { return 1 / getNorm(x...); };
    add<T, T, T>("hypot" + suffix, norm);
    add<T, T, T, T>("norm3d" + suffix, norm);
    add<T, T, T, T, T>("norm4d" + suffix, norm);
    add<T, T, T>("rhypot" + suffix, reciprocalNorm);
    add<T, T, T, T>("rnorm3d" + suffix, reciprocalNorm);
    add<T, T, T, T, T>("rnorm4d" + suffix, reciprocalNorm);
    add<T, T, T>("remainder" + suffix, ::remainderl);
    add<T, T, T>("fdim" + suffix, [](T a, T b) { return a <= b ? 0 : a - b; });
    add<T, T, T>("nextafter" + suffix,
                 [](T a, T b) { return std::nextafter(a, b); });
    add<T, T, int>("ldexp" + suffix, ::ldexpl);
    add<T, T, int>("scalbn" + suffix, ::ldexpl);
    add<T, T, int>("powi" + suffix, ::powl);
    add<T, int, T>("jn" + suffix,
                   [](int n, T x) { return n < 0 ? NAN : ::jnl(n, x); });
    add<T, int, T>("yn" + suffix,
                   [](int n, T x) { return n < 0 ? NAN : ::ynl(n, x); });
    add<int64_t, T>("llround" + suffix, roundAway);
    add<int, T>("ilogb" + suffix, [](T x) {
      return x == 0 || std::isnan(x) ? INT32_MIN : std::ilogb(x);
    });
  }

  void addSingles() {
    add<float, float>("fast_tanf", ::tanl);
    add<float, float>("fast_exp10f", ::exp10l);
    add<float, float>("fast_log10f", ::log10l);
    add<float, float, float>("fast_powf", [](Real x, Real y) {
      return std::exp2(y * std::log2(x));
    });
  }

  llvm::StringMap<Intrinsic> entries;
};
} // namespace

const Intrinsic *Intrinsic::findFunction(StringRef symbol) {
  static const Table table;
  auto found = table.entries.find(symbol);
  return found == table.entries.end() ? nullptr : &found->second;
}
