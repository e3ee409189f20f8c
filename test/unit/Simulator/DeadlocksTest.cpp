//===- DeadlocksTest.cpp - [deadlock] -------------------------------------===//

#include "Lowered.h"

#include <gtest/gtest.h>

using namespace kernelopt::test;

/// Threads below `split` run `low`, and the others `high`.
static Outcome diverge(int split, const std::string &low,
                       const std::string &high) {
  return run({"%low = llvm.icmp \"slt\" %tid, %c" + std::to_string(split) +
              " : i32\nllvm.cond_br %low, ^low, ^high\n^low:\n" + low +
              "\nllvm.br ^end\n^high:\n" + high + "\nllvm.br ^end\n^end:"});
}

TEST(Deadlocks, ThreadsMustMeetAtOneBarrier) {
  Outcome outcome = diverge(32, "nvvm.barrier0", "nvvm.barrier0");
  EXPECT_TRUE(outcome.says("test.mlir:4:1: error: thread 0 waits at a barrier "
                           "that thread 32 never reaches [deadlock]") &&
              outcome.says("test.mlir:7:1: note: thread 32 waits"))
      << outcome.message;
}

TEST(Deadlocks, AShuffleNeedsItsWholeWarpAndNoOther) {
  const std::string shuffle =
      "%x = nvvm.shfl.sync bfly %all, %tid, %c1, %c31 : i32 -> i32";
  Outcome outcome = diverge(40, "nvvm.barrier0", shuffle);
  EXPECT_EQ(outcome.tag, "deadlock");
  EXPECT_TRUE(outcome.says("thread 32") && outcome.says("thread 40"));
  EXPECT_EQ(diverge(32, "", shuffle).message, "");
}

TEST(Deadlocks, NobodyWaitsForAThreadThatHasEnded) {
  Outcome outcome =
      diverge(5, "nvvm.barrier0\nstore %g[%tid], %c1", "nvvm.exit");
  EXPECT_EQ(outcome.message, "");
  EXPECT_EQ(outcome.memory[4], 1);
}

/// Each block counts itself, waits until `wanted` have, and counts again. Its
/// threads carry their numbers across the wait.
static Outcome gridBarrier(int64_t blocks, const std::string &wanted,
                           uint32_t threads = 32) {
  return run({.body = R"(
    %leader = llvm.icmp "eq" %tid, %c0 : i32
    %mine = llvm.add %tid, %pid : i32
    %a = ptx.atomic add release device %g, %c1 if %leader {buffer = 0 : i32, interleave = 0 : i32} : !llvm.ptr<1>, i32
    llvm.cond_br %leader, ^wait, ^done
    ^wait:
    %seen = load %g[%c0] {is_volatile}
    %ready = llvm.icmp "sge" %seen, )" +
                      wanted + R"( : i32
    llvm.cond_br %ready, ^done, ^wait
    ^done:
    nvvm.barrier0
    %p = at %g[%c1]
    %b = ptx.atomic add relaxed device %p, %mine {buffer = 0 : i32, interleave = 1 : i32} : !llvm.ptr<1>, i32)",
              .threads = threads,
              .blocks = blocks});
}

TEST(Deadlocks, BlocksMayWaitForLaterOnes) {
  Outcome outcome = gridBarrier(100, "%blocks");
  EXPECT_EQ(outcome.message, "");
  EXPECT_EQ(outcome.memory[1], 100 * (31 * 32 / 2) + 32 * (99 * 100 / 2));
}

TEST(Deadlocks, BlocksThatAllWaitAreReported) {
  Outcome outcome = gridBarrier(3, "%c4");
  EXPECT_EQ(outcome.tag, "deadlock");
  EXPECT_TRUE(outcome.says("test.mlir:6:1: error: thread 0 keeps polling 'g'"))
      << outcome.message;
}

TEST(Deadlocks, AGridBarrierMustFitAGPU) {
  EXPECT_EQ(gridBarrier(264, "%blocks", 1024).message, "");
  Outcome outcome = gridBarrier(265, "%blocks", 1024);
  EXPECT_TRUE(outcome.says("the other 1 cannot start")) << outcome.message;
}

TEST(Deadlocks, PollingThatEndsIsNotOne) {
  Outcome outcome = run({R"(
    %trips = llvm.mul %c100, %c100 : i32
    llvm.br ^loop(%c0 : i32)
    ^loop(%i: i32):
    %seen = load %g[%c0] {is_volatile}
    %next = llvm.add %i, %c1 : i32
    %more = llvm.icmp "slt" %next, %trips : i32
    llvm.cond_br %more, ^loop(%next : i32), ^done
    ^done:)"});
  EXPECT_EQ(outcome.message, "");
}
