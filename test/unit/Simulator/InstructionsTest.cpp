//===- InstructionsTest.cpp - What the GPU's instructions compute ---------===//

#include "Lowered.h"
#include "NarrowFloats.h"
#include "Print.h"

#include "llvm/ADT/APFloat.h"

#include <gtest/gtest.h>

#include <thread>

using namespace kernelopt;
using namespace kernelopt::test;

using llvm::APFloat;

/// The `%x` of each thread after `body`.
static std::vector<int32_t> evaluate(const std::string &body,
                                     const std::string &preamble = "") {
  Outcome outcome =
      run({.body = body + "\nstore %g[%tid], %x", .preamble = preamble});
  EXPECT_EQ(outcome.message, "");
  return outcome.memory;
}

TEST(Instructions, Shuffles) {
  auto shuffle = [](const std::string &kind, const std::string &clamp) {
    return evaluate("%eights = llvm.shl %c24, %c8 : i32\n"
                    "%segmented = llvm.or %eights, %c31 : i32\n"
                    "%x = nvvm.shfl.sync " +
                    kind + " %all, %tid, %c3, " + clamp + " : i32 -> i32");
  };
  auto butterfly = shuffle("bfly", "%c31"), index = shuffle("idx", "%c31");
  auto up = shuffle("up", "%c0"), down = shuffle("down", "%c31");
  auto inEights = shuffle("idx", "%segmented");
  for (int thread = 0; thread < 64; ++thread) {
    EXPECT_EQ(butterfly[thread], thread ^ 3);
    EXPECT_EQ(index[thread], thread / 32 * 32 + 3);
    EXPECT_EQ(up[thread], thread % 32 < 3 ? thread : thread - 3);
    EXPECT_EQ(down[thread], thread % 32 > 28 ? thread : thread + 3);
    EXPECT_EQ(inEights[thread], thread / 8 * 8 + 3);
  }
}

TEST(Instructions, Votes) {
  const std::string low = "%low = llvm.icmp \"slt\" %tid, %c35 : i32\n";
  auto ballot = evaluate(low + "%x = nvvm.vote.sync ballot %all, %low -> i32");
  EXPECT_EQ(ballot[0], -1);
  EXPECT_EQ(ballot[63], 7);
  for (std::string kind : {"any", "all"}) {
    std::string vote = "%v = nvvm.vote.sync " + kind + " %all, %low -> i1\n";
    auto votes = evaluate(low + vote + "%x = llvm.zext %v : i1 to i32");
    EXPECT_EQ(votes[0], 1);
    EXPECT_EQ(votes[63], kind == "any");
  }
}

TEST(Instructions, ReductionsAndAtomics) {
  // Over the numbers from -2 to 29; an atomic also takes in a zero.
  const std::map<std::string, int32_t> totals = {
      {"add", 432}, {"min", -2}, {"max", 29}, {"umin", 0},
      {"umax", -1}, {"and", 0},  {"or", -1},  {"xor", 0}};
  const std::string value = "%v = llvm.sub %tid, %c2 : i32\n";
  for (const auto &[kind, total] : totals) {
    std::string redux =
        "%x = nvvm.redux.sync " + kind + " %v, %all : i32 -> i32";
    EXPECT_EQ(evaluate(value + redux)[9], total) << kind;
    std::string atomic = "%x = ptx.atomic " + kind +
                         " relaxed device %g, %v {buffer = 0 : i32, "
                         "interleave = 1 : i32} : !llvm.ptr<1>, i32";
    EXPECT_EQ(run({.body = value + atomic, .threads = 32}).memory[0], total)
        << kind;
  }
}

TEST(Instructions, OneCompareAndSwapWins) {
  auto seen = evaluate(R"(
    %p = at %g[%c200]
    %mine = llvm.add %tid, %c1 : i32
    %x = ptx.atomic cas relaxed device %p, %mine expected %c0 {buffer = 0 : i32, interleave = 1 : i32} : !llvm.ptr<1>, i32)");
  ASSERT_GT(seen[200], 0);
  for (int thread = 0; thread < 64; ++thread)
    EXPECT_EQ(seen[thread], thread + 1 == seen[200] ? 0 : seen[200]);
}

TEST(Instructions, NarrowFloatsAndWideIntegersRunOnTheHost) {
  auto through = [](const std::string &type) {
    return evaluate("%n = llvm.mul %tid, %c129 : i32\n"
                    "%f = llvm.sitofp %n : i32 to f32\n"
                    "%h = llvm.fptrunc %f : f32 to " +
                    type + "\n%twice = llvm.fadd %h, %h : " + type +
                    "\n%x = llvm.fptosi %twice : " + type + " to i32");
  };
  EXPECT_EQ(through("f16")[17], 2 * 2192);
  EXPECT_EQ(through("bf16")[3], 2 * 388);
  EXPECT_EQ(evaluate(R"(
    %n = llvm.sext %tid : i32 to i128
    %big = llvm.mlir.constant(36893488147419103232 : i128) : i128
    %r = llvm.srem %big, %n : i128
    %x = llvm.trunc %r : i128 to i32)")[7],
            4);
}

TEST(Instructions, EightBitFloatsPackTheFirstOperandHigh) {
  auto bits = evaluate(R"(
    %huge = llvm.mlir.constant(1.0e9 : f32) : f32
    %f = llvm.sitofp %tid : i32 to f32
    %pair = nvvm.convert.f32x2.to.f8x2 %huge, %f {rnd = #nvvm.fp_rnd_mode<rn>, sat = #nvvm.sat_mode<satfinite>} : vector<2xi8> (f8E4M3FN)
    %halves = nvvm.convert.f8x2.to.f16x2 %pair : vector<2xi8> (f8E4M3FN) -> vector<2xf16>
    %x = llvm.bitcast %halves : vector<2xf16> to i32)");
  EXPECT_EQ(bits[1], 0x5f003c00); // 448 and 1
}

TEST(Instructions, LibdeviceAndApproximations) {
  auto roundTrip = evaluate(R"(
    %f = llvm.sitofp %tid : i32 to f32
    %power = llvm.call_intrinsic "llvm.nvvm.ex2.approx.ftz.f32"(%f) : (f32) -> f32
    %wide = llvm.fpext %power : f32 to f64
    %log = llvm.call @__nv_log2(%wide) : (f64) -> f64
    %x = llvm.fptosi %log : f64 to i32)",
                            "llvm.func @__nv_log2(f64) -> f64");
  EXPECT_EQ(roundTrip[41], 41);
}

TEST(Instructions, WhatIsUnknownIsRefused) {
  EXPECT_EQ(run({"%x = nvvm.read.ptx.sreg.clock : i32"}).tag, "unsupported");
  EXPECT_EQ(run({"llvm.store %tid, %s : i32, !llvm.ptr<3>"}).tag,
            "unsupported");
  EXPECT_TRUE(run({.body = "llvm.call @abort() : () -> ()",
                   .preamble = "llvm.func @abort()"})
                  .says("simulator.abort"));
}

TEST(Instructions, HostThreadsMayShareAKernel) {
  std::unique_ptr<Device> device = createSimulator();
  Result<std::unique_ptr<Kernel>> kernel = load(*device, {R"(
    store %s[%tid], %tid
    nvvm.barrier0
    %other = llvm.xor %tid, %c63 : i32
    %x = load %s[%other]
    %sum = load %g[%tid]
    %next = llvm.add %sum, %x : i32
    store %g[%tid], %next)"});
  ASSERT_FALSE(kernel.failed());
  std::vector<std::jthread> threads;
  for (int blocks : {300, 400, 500, 600})
    threads.emplace_back([&kernel, blocks] {
      for (int round = 0; round < 5; ++round)
        EXPECT_EQ(launch(**kernel, blocks).memory[0], 63 * blocks);
    });
}

TEST(Printing, ArgumentsAreAlignedToTheirSize) {
  struct {
    int32_t narrow = -3;
    double real = 0.5;
    int32_t bits = 255;
    const char *label = "100%s \"sure\"";
    int64_t wide = int64_t{1} << 40;
  } arguments;
  EXPECT_EQ(sim::formatPacked("%d%% %.3f %#06x %n%s %lld%",
                              reinterpret_cast<const char *>(&arguments)),
            "-3% 0.500 0x00ff %n100%s \"sure\" 1099511627776%");
}

static void expectSameAsAPFloat(const sim::NarrowFloat &format,
                                const llvm::fltSemantics &semantics) {
  auto toDouble = [&](uint32_t bits) {
    unsigned width = APFloat::getSizeInBits(semantics);
    return APFloat(semantics, llvm::APInt(width, bits)).convertToDouble();
  };
  auto check = [&](double value) {
    APFloat rounded(value);
    bool inexact = false;
    rounded.convert(semantics, APFloat::rmNearestTiesToEven, &inexact);
    if (format.saturates && !rounded.isFinite())
      rounded = APFloat::getLargest(semantics, value < 0);
    EXPECT_EQ(format.encode(value), rounded.bitcastToAPInt().getZExtValue())
        << value;
  };
  for (uint32_t bits = 0; bits < 2 * format.getSignBit(); ++bits) {
    double value = toDouble(bits);
    if (std::isnan(value)) {
      EXPECT_TRUE(std::isnan(format.decode(bits))) << bits;
      continue;
    }
    EXPECT_EQ(format.decode(bits), value);
    // Half a step above each value, and on either side of that tie.
    uint32_t step = bits % format.getSignBit() < format.largest ? 1 : -1;
    double tie =
        value + std::copysign(toDouble(bits + step) - value, value) / 2;
    check(value);
    if (std::isfinite(tie))
      for (double near : {tie, std::nextafter(tie, 0), tie * 1.0000001})
        check(near);
  }
  for (double far : {1e300, -1e300, 1e-300, double{INFINITY}})
    check(far);
  EXPECT_TRUE(std::isnan(toDouble(format.encode(NAN))));
}

TEST(NarrowFloats, RoundAsAPFloatDoes) {
  expectSameAsAPFloat(sim::f16, APFloat::IEEEhalf());
  expectSameAsAPFloat(sim::bf16, APFloat::BFloat());
  expectSameAsAPFloat(sim::e4m3, APFloat::Float8E4M3FN());
  expectSameAsAPFloat(sim::e5m2, APFloat::Float8E5M2());
}
