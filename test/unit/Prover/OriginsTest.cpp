//===- OriginsTest.cpp - Integers from floats and from shared memory ------===//

#include "Tables.h"
#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Input/Context.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using namespace mlir;
using namespace mlir::kernel;
using llvm::formatv;

namespace {

/// The term of the last result that the kernel in `module` computes.
Term getLast(ModuleOp module, TermBuilder &terms) {
  FuncOp kernel = *module.getOps<FuncOp>().begin();
  Value last = kernel.front().getTerminator()->getPrevNode()->getResult(0);
  SymbolicValues values(kernel, terms);
  return values.get(last, values.getAnyElement(last.getType()));
}

struct FloatRule {
  /// In which {0} and {1} are the operands, and {2} is a spare name.
  const char *text;
  float (*compute)(float, float);
};

#define RULE(text, value)                                                      \
  FloatRule {                                                                  \
    text, [](float a, [[maybe_unused]] float b) -> float { return value; }     \
  }
const FloatRule floatRules[] = {
    RULE("arith.maxnumf {0}, {1}", std::fmax(a, b)),
    RULE("arith.minnumf {0}, {1}", std::fmin(a, b)),
    RULE("arith.maximumf {0}, {1}", a != a || b != b ? NAN : std::fmax(a, b)),
    RULE("arith.minimumf {0}, {1}", a != a || b != b ? NAN : std::fmin(a, b)),
    RULE("arith.addf {0}, {1}", a + b),
    RULE("arith.subf {0}, {1}", a - b),
    RULE("arith.mulf {0}, {1}", (a * b)),
    RULE("arith.negf {0}", -a),
    RULE("math.absf {0}", std::fabs(a)),
    RULE("math.floor {0}", std::floor(a)),
    RULE("math.ceil {0}", std::ceil(a)),
    RULE("math.round {0}", std::round(a)),
    RULE("arith.select {2}less, {0}, {1}", a < b ? a : b),
    RULE("arith.select {2}less, {1}, {0}", a < b ? b : a),
    RULE("arith.select {2}more, {0}, {1}", !(a < b) ? a : b),
    RULE("arith.select {2}more, {1}, {0}", !(a < b) ? b : a),
};

TEST(Origins, AConvertedFloatStaysInItsRange) {
  std::unique_ptr<MLIRContext> context = createContext();
  const std::vector<float> inputs = {NAN,   -INFINITY, -1e30F, -200,    -3.5F,
                                     -0.5F, 0,         1e-40F, 0.99F,   2.5F,
                                     7,     127.5F,    3e9F,   INFINITY};
  unsigned narrowed = 0;
  for (unsigned seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    Random random(seed);
    std::string text = "kernel.func @f(%v0: f32) {\n";
    std::vector<std::vector<float>> values = {inputs};
    auto name = [](size_t number) { return "%v" + std::to_string(number); };
    for (int64_t steps = random.between(2, 6); steps > 0; --steps) {
      size_t a = values.size() - 1;
      float constant = inputs[random.between(0, int64_t(inputs.size()) - 1)];
      text += formatv("{0} = arith.constant 0x{1:X-8} : f32\n", name(a + 1),
                      std::bit_cast<uint32_t>(constant));
      values.emplace_back(inputs.size(), constant);
      size_t b = random.between(0, 3) ? a + 1 : random.between(0, int64_t(a));
      // Most programs begin with a clamp.
      const FloatRule &rule =
          floatRules[a < 4 && seed % 4
                         ? a / 2
                         : random.between(0,
                                          int64_t(std::size(floatRules)) - 1)];
      std::string result = name(a + 2);
      text += formatv("{0}less = arith.cmpf olt, {1}, {2} : f32\n"
                      "{0}more = arith.cmpf uge, {1}, {2} : f32\n",
                      result, name(a), name(b));
      text += result + " = " +
              formatv(false, rule.text, name(a), name(b), result).str() +
              " : f32\n";
      values.emplace_back();
      for (size_t i = 0; i < inputs.size(); ++i)
        values.back().push_back(rule.compute(values[a][i], values[b][i]));
    }
    bool isSigned = seed % 3;
    text += formatv("%r = arith.fpto{0}i {1} : f32 to i8\nkernel.return\n}",
                    isSigned ? "s" : "u", name(values.size() - 1));
    OwningOpRef<ModuleOp> module =
        parseSourceString<ModuleOp>(text, context.get());
    ASSERT_TRUE(module) << text;
    TermBuilder terms;
    Interval range = getLast(*module, terms)->range;
    for (float x : values.back()) {
      auto whole = int64_t(x != x     ? 0
                           : isSigned ? std::clamp(x, -128.F, 127.F)
                                      : std::clamp(x, 0.F, 255.F));
      ASSERT_TRUE(range.contains(
          Interval::of(plainWrap(whole, 8), plainWrap(whole, 8))))
          << text << "\ngives " << x;
    }
    narrowed += range.getWidth() < 100;
  }
  EXPECT_GT(narrowed, 200U);
}

TEST(Origins, AFloatThatIsClampedToAnIntegerStaysBelowIt) {
  std::unique_ptr<MLIRContext> context = createContext();
  // f16 holds every integer up to 2048, and rounds 2051 up.
  for (int64_t most : {2047, 4095}) {
    OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(
        "kernel.func @f(%x: f16, %n: i32) {\n%most = arith.constant " +
            std::to_string(most) +
            " : i32\n%k = arith.minsi %n, %most : i32\n"
            "%limit = arith.sitofp %k : i32 to f16\n"
            "%low = arith.minnumf %x, %limit : f16\n"
            "%up = math.ceil %low : f16\n"
            "%r = arith.fptosi %up : f16 to i32\nkernel.return\n}",
        context.get());
    TermBuilder terms;
    Term term = getLast(*module, terms);
    EXPECT_EQ(term->is(TermNode::Kind::Min), most == 2047);
    Table limits, expected;
    for (int64_t n = -2100; n <= most; ++n) {
      APFloat rounded((float(n)));
      bool isInexact = false;
      rounded.convert(APFloat::IEEEhalf(), APFloat::rmNearestTiesToEven,
                      &isInexact);
      for (float x : {-3000.F, -0.5F, 6.5F, 60000.F, NAN}) {
        limits.push_back(n);
        expected.push_back(
            x != x ? 0
                   : int64_t(std::ceil(std::min(x, rounded.convertToFloat()))));
      }
    }
    Tables tables(limits.size());
    tables.interpret = [&](Term x) { return x->hasData ? expected : limits; };
    EXPECT_TRUE(tables.agree(term, expected));
  }
}

TEST(Origins, ALoadFromSharedMemoryGivesWhatWasStored) {
  std::unique_ptr<MLIRContext> context = createContext();
  constexpr int64_t size = 8;
  unsigned exact = 0;
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Random random(seed);
    std::string text = "kernel.func @f() {\n"
                       "%i = kernel.iota : tensor<8xi32>\n"
                       "%s = kernel.local_alloc : !kernel.smem<8xi32>\n";
    // Defines (i * scale) ^ flip, for a flip of up to `most`.
    auto draw = [&](StringRef name, int64_t scale, int64_t most) {
      int64_t flip = random.between(0, 1) * random.between(0, most);
      text += formatv("{0}a = arith.constant dense<{1}> : tensor<8xi32>\n"
                      "{0}b = arith.constant dense<{2}> : tensor<8xi32>\n"
                      "{0}c = arith.muli %i, {0}a : tensor<8xi32>\n"
                      "{0} = arith.xori {0}c, {0}b : tensor<8xi32>\n"
                      "{0}p = kernel.local_ptr %s[{0}] : "
                      "!kernel.smem<8xi32>[tensor<8xi32>]\n",
                      name, scale, flip);
      return [=](int64_t i) { return i * scale ^ flip; };
    };
    Table memory(size, 0), last(size), expected, elements;
    for (int64_t stores = random.between(1, 2); stores > 0; --stores) {
      std::string at = "%at" + std::to_string(stores), what = at + "v";
      auto index = draw(at, random.among({1, 1, 1, 0}), size - 1);
      auto value = draw(what, random.between(-9, 9), 40);
      text += formatv("kernel.store {0}p, {1} : "
                      "tensor<8x!kernel.ptr<i32, shared>>\n",
                      at, what);
      for (int64_t i = 0; i < size; ++i)
        memory[index(i)] = last[i] = value(i);
    }
    auto index = draw("%from", random.between(0, 2), size - 1);
    text += "%r = kernel.load %fromp {guarded} : "
            "tensor<8x!kernel.ptr<i32, shared>>\nkernel.return\n}";
    for (int64_t i = 0; i < size; ++i) {
      elements.push_back(i);
      expected.push_back(index(i) < size ? memory[index(i)] : 0);
    }
    OwningOpRef<ModuleOp> module =
        parseSourceString<ModuleOp>(text, context.get());
    ASSERT_TRUE(module) << text;
    TermBuilder terms;
    Term term = getLast(*module, terms);
    Tables tables(size);
    tables.interpret = [&](Term x) {
      if (!x->hasData || x->symbol.detail == Symbol().detail)
        return x->hasData ? expected : elements;
      Table positions;
      for (int64_t value : expected)
        positions.push_back(llvm::find(last, value) - last.begin());
      return positions;
    };
    ASSERT_TRUE(tables.agree(term, expected)) << text;
    ASSERT_LT(term->range.getWidth(), Int(1000));
    exact += !term->hasData;
  }
  EXPECT_GT(exact, 30U);
}

} // namespace
