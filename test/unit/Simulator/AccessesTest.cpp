//===- AccessesTest.cpp - Bounds, alignment and unwritten memory ----------===//

#include "Lowered.h"

#include <gtest/gtest.h>

using namespace kernelopt::test;

TEST(Bounds, EachBufferHasItsOwn) {
  EXPECT_EQ(run({"store %g[%c255], %tid\nstore %s[%c127], %tid"}).message, "");
  EXPECT_EQ(run({"store %s[%c128], %tid"}).tag, "out-of-bounds");
  EXPECT_EQ(run({"%x = load %g[%all]"}).tag, "out-of-bounds");

  Outcome outcome = run({R"(
    %bytes = llvm.mlir.constant(18 : i64) : i64
    ptx.begin_buffer "small" %s, %bytes {buffer = 1 : i32} : !llvm.ptr<3>
    store %s[%tid], %tid)"});
  EXPECT_TRUE(outcome.says("test.mlir:3:1: error: thread 4 writes 4 bytes at "
                           "offset 16 of 'small', which has 18 bytes "
                           "[out-of-bounds]"))
      << outcome.message;
}

TEST(Bounds, TheKernelsOwnClaimIsNotTrusted) {
  for (std::string buffer : {"%g", "%s"}) {
    Outcome outcome = run({R"(
      %bytes = llvm.mlir.constant(4000000000 : i64) : i64
      ptx.begin_buffer "g" %g, %bytes {buffer = 0 : i32} : !llvm.ptr<1>
      ptx.begin_buffer "s" %s, %bytes {buffer = 1 : i32} : !llvm.ptr<3>
      %far = llvm.shl %c1, %c28 : i32
      store )" + buffer + "[%far], %tid"});
    EXPECT_EQ(outcome.tag, "out-of-bounds");
    EXPECT_TRUE(outcome.says("in the launch's")) << outcome.message;
  }
}

TEST(Bounds, AnUnwrittenArgumentStaysSo) {
  Outcome outcome = run({.body = "store %g[%tid], %c1", .written = false});
  EXPECT_EQ(outcome.tag, "out-of-bounds");
  EXPECT_EQ(outcome.memory[0], 0);
}

TEST(Bounds, ADisabledAccessTouchesNothing) {
  Outcome outcome = run({R"(
    %never = llvm.mlir.constant(false) : i1
    %p = at %g[%all]
    %x = ptx.load normal %p if %never else %c7 {buffer = 0 : i32} : !llvm.ptr<1> -> i32
    %y = ptx.atomic add relaxed device %p, %c9 if %never {buffer = 0 : i32, interleave = 0 : i32} : !llvm.ptr<1>, i32
    %sum = llvm.add %x, %y : i32
    store %g[%tid], %sum)"});
  EXPECT_EQ(outcome.message, "");
  EXPECT_EQ(outcome.memory[0], 7);
}

TEST(Bounds, ConstantTablesAreBuffers) {
  auto lookUp = [](const std::string &index) {
    return run({.body = R"(
      %table = llvm.mlir.addressof @sinf : !llvm.ptr<1>
      ptx.begin_buffer "table" %table, %global_bytes {buffer = 2 : i32} : !llvm.ptr<1>
      %p = llvm.getelementptr %table[)" +
                        index + R"(] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i32
      %x = ptx.load normal %p {buffer = 2 : i32, read_only} : !llvm.ptr<1> -> i32
      store %g[%tid], %x)",
                .preamble = R"(
      llvm.mlir.global private constant @sinf(dense<[5, 6, 7]> : tensor<3xi32>)
          {addr_space = 1 : i32} : !llvm.array<3 x i32>)"});
  };
  EXPECT_EQ(lookUp("2").memory[0], 7);
  EXPECT_EQ(lookUp("3").tag, "out-of-bounds");
}

TEST(Alignment, AnAccessIsAlignedToItsSize) {
  auto vectorAt = [](const std::string &word) {
    return run({"%p = at %g[" + word + R"(]
      %x = ptx.load normal %p {buffer = 0 : i32} : !llvm.ptr<1> -> vector<4xi32>)"});
  };
  EXPECT_EQ(vectorAt("%c4").message, "");
  Outcome outcome = vectorAt("%c2");
  EXPECT_EQ(outcome.tag, "misaligned-vector");
  EXPECT_TRUE(outcome.says("aligned only to 8")) << outcome.message;
}

TEST(Unwritten, SharedMemoryStartsSo) {
  EXPECT_EQ(run({"%x = load %s[%tid]"}).tag, "uninitialized-read");
  EXPECT_EQ(run({"%x = load %g[%tid]"}).message, "");
  EXPECT_EQ(run({"store %s[%tid], %c0 {zero_fill}\n%x = load %s[%tid]"}).tag,
            "uninitialized-read");
}

TEST(Unwritten, EveryByteOfAVectorCounts) {
  Outcome outcome = run({.body = R"(
    store %s[%c0], %tid
    %x = ptx.load normal %s {buffer = 1 : i32} : !llvm.ptr<3> -> vector<2xi32>)",
                         .threads = 1});
  EXPECT_TRUE(outcome.says("nothing has written byte 4")) << outcome.message;
}

TEST(Unwritten, EachInstanceStartsAnew) {
  EXPECT_EQ(run({R"(
    store %s[%tid], %tid
    ptx.begin_buffer "s" %s, %shared_bytes {buffer = 1 : i32} : !llvm.ptr<3>
    %x = load %s[%tid])"})
                .tag,
            "uninitialized-read");
}

TEST(Unwritten, ABlockInheritsNothing) {
  Outcome outcome = run({.body = R"(
    %first = llvm.icmp "eq" %pid, %c0 : i32
    %p = at %s[%tid]
    ptx.store normal %p, %tid if %first {buffer = 1 : i32, interleave = 0 : i32} : !llvm.ptr<3>, i32
    %x = load %s[%tid])",
                         .blocks = 2});
  EXPECT_EQ(outcome.tag, "uninitialized-read");
  EXPECT_TRUE(outcome.says("block (1, 0, 0)")) << outcome.message;
}

TEST(Unwritten, AnAtomicReadsUnlessItOnlyOverwrites) {
  auto atomic = [](const std::string &kind, const std::string &use) {
    return run({"%x = ptx.atomic " + kind +
                " relaxed block %s, %tid {buffer = 1 : i32, interleave = 1 : "
                "i32} : !llvm.ptr<3>, i32\n" +
                use});
  };
  EXPECT_EQ(atomic("add", "").tag, "uninitialized-read");
  EXPECT_EQ(atomic("exchange", "store %g[%tid], %x").tag, "uninitialized-read");
  EXPECT_EQ(atomic("exchange", "").message, "");
}
