//===- RacesTest.cpp - [race] ---------------------------------------------===//

#include "Races.h"
#include "Lowered.h"

#include "llvm/ADT/STLExtras.h"

#include <gtest/gtest.h>

#include <random>

using namespace kernelopt::sim;
using namespace kernelopt::test;

/// Each thread writes its word of `buffer`, passes `between`, and reads that of
/// the thread whose number differs by `flip`.
static Outcome exchange(const std::string &buffer, const std::string &between,
                        int flip) {
  return run({"store " + buffer + "[%tid], %tid\n" + between +
              "\n%other = llvm.xor %tid, %c" + std::to_string(flip) +
              " : i32\n%x = load " + buffer + "[%other]"});
}

TEST(Races, ReadAfterWriteNeedsABarrier) {
  for (const char *buffer : {"%s", "%g"}) {
    EXPECT_EQ(exchange(buffer, "", 63).tag, "race");
    EXPECT_EQ(exchange(buffer, "nvvm.barrier0", 63).message, "");
    EXPECT_EQ(exchange(buffer, "", 0).message, "");
  }
}

TEST(Races, ReportNamesBothLinesAndThreads) {
  EXPECT_EQ(exchange("%s", "", 32).message,
            "test.mlir:1:1: error: thread 32 writes 4 bytes at offset 128 of "
            "'s', and no barrier orders that with an access by thread 0 "
            "[race]\n"
            "test.mlir:1:1: note: in block (0, 0, 0) of kernel 'test'\n"
            "test.mlir:4:1: note: thread 0 reads byte 128 of 's' here");
}

TEST(Races, WarpBarrierOrdersOnlyItsWarp) {
  EXPECT_EQ(exchange("%s", "nvvm.bar.warp.sync %all : i32", 31).message, "");
  EXPECT_EQ(exchange("%s", "nvvm.bar.warp.sync %all : i32", 32).tag, "race");
}

TEST(Races, ShufflesAndVotesOrderNothing) {
  for (const char *between :
       {"%y = nvvm.shfl.sync bfly %all, %tid, %c1, %c31 : i32 -> i32",
        "%t = llvm.trunc %tid : i32 to i1\n"
        "%y = nvvm.vote.sync any %all, %t -> i1"})
    EXPECT_EQ(exchange("%s", between, 1).tag, "race");
}

TEST(Races, LastReaderMayNotOverwriteWhatOthersRead) {
  auto overwrite = [](const std::string &between) {
    return run({"%x = load %g[%c0]\n" + between + R"(
      %last = llvm.icmp "eq" %tid, %c63 : i32
      ptx.store normal %g, %x if %last {buffer = 0 : i32, interleave = 0 : i32} : !llvm.ptr<1>, i32)"});
  };
  EXPECT_EQ(overwrite("").tag, "race");
  EXPECT_EQ(overwrite("nvvm.bar.warp.sync %all : i32").tag, "race");
  EXPECT_EQ(overwrite("nvvm.barrier0").message, "");
}

TEST(Races, WritesMeetOnlyInOneOpOrOneInterleave) {
  auto twice = [](const std::string &first, const std::string &second) {
    return run({"store %s[%c0], %tid {interleave = " + first + " : i32}\n" +
                "store %s[%c0], %tid {interleave = " + second + " : i32}"});
  };
  EXPECT_EQ(run({"store %s[%c0], %tid"}).message, "");
  EXPECT_EQ(twice("1", "1").message, "");
  EXPECT_EQ(twice("0", "0").tag, "race");
  EXPECT_EQ(twice("1", "2").tag, "race");
}

TEST(Races, BytesOfOneWordAreApart) {
  auto ownByte = [](const std::string &type, const std::string &address) {
    return run({R"(
      %p = byte %s[%tid]
      %b = llvm.trunc %tid : i32 to i8
      ptx.store normal %p, %b {buffer = 1 : i32, interleave = 0 : i32} : !llvm.ptr<3>, i8
      %x = ptx.load normal )" +
                address + " {buffer = 1 : i32} : !llvm.ptr<3> -> " + type});
  };
  EXPECT_EQ(ownByte("i8", "%p").message, "");
  EXPECT_EQ(ownByte("i32", "%s").tag, "race");
}

TEST(Races, BuffersThatShareBytesRace) {
  auto reuse = [](const std::string &between) {
    return run({"store %s[%tid], %tid\n" + between + R"(
      ptx.begin_buffer "later" %s, %shared_bytes {buffer = 2 : i32} : !llvm.ptr<3>
      %other = llvm.xor %tid, %c63 : i32
      %p = at %s[%other]
      ptx.begin_write
      ptx.store normal %p, %tid {buffer = 2 : i32, interleave = 0 : i32} : !llvm.ptr<3>, i32)"});
  };
  Outcome outcome = reuse("");
  EXPECT_EQ(outcome.tag, "race");
  EXPECT_TRUE(outcome.says("'later'") && outcome.says("'s'"));
  EXPECT_EQ(reuse("nvvm.barrier0").message, "");
}

TEST(Races, BlocksNeverRace) {
  Outcome outcome = run({.body = R"(
    %mine = llvm.xor %tid, %pid : i32
    %x = load %g[%mine]
    %y = llvm.add %x, %c1 : i32
    store %g[%mine], %y)",
                         .blocks = 40});
  EXPECT_EQ(outcome.message, "");
  EXPECT_EQ(outcome.memory[5], 40);
}

TEST(Races, NoBarrierRefreshesTheNonCoherentCache) {
  const std::string read = "%x = load %g[%tid] {read_only}\n";
  const std::string write = "store %g[%tid], %tid\n";
  EXPECT_EQ(run({read}).message, "");
  EXPECT_EQ(run({write + "nvvm.barrier0\n" + read}).tag, "race");
  EXPECT_EQ(run({read + "nvvm.barrier0\n" + write}).tag, "race");
}

namespace {

/// An access to one cell. Group 0 is a read.
struct Event {
  Mark mark;
  uint32_t group;
  uint32_t epoch;

  bool racesWith(const Event &other) const {
    bool ordered = epoch != other.epoch || mark.thread == other.mark.thread ||
                   (mark.getWarp() == other.mark.getWarp() &&
                    mark.tick != other.mark.tick);
    return !ordered && group != other.group;
  }
};

} // namespace

TEST(Races, ACellAgreesWithRememberingEverything) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  int races = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    Cell cell;
    std::vector<Event> history;
    uint32_t clock = 1, epoch = 1, thread = 0, group = 0;
    std::array<uint32_t, 3> ticks = {1, 1, 1};
    for (uint32_t step = 0; step < 24; ++step) {
      if (random() % 12 == 0)
        ticks.fill(epoch = ++clock);
      if (random() % 3 == 0)
        ticks[thread / warpSize] = ++clock;
      if (random() % 3 == 0)
        thread = thread / warpSize * warpSize + random() % 3;
      if (random() % 10 == 0)
        thread = random() % 3 * warpSize;
      if (random() % 3 == 0)
        group = random() % 3;

      Event now = {{ticks[thread / warpSize], thread, step}, group, epoch};
      const Mark *other = group == 0 ? cell.read(now.mark, epoch)
                                     : cell.write(now.mark, group, epoch);
      auto racesNow = [&](const Event &old) { return old.racesWith(now); };
      ASSERT_EQ(other != nullptr, llvm::any_of(history, racesNow)) << trial;
      if (other) {
        ASSERT_TRUE(racesNow(history[other->site])) << trial;
        ++races;
        break;
      }
      history.push_back(now);
    }
  }
  EXPECT_GT(races, 10'000);
  EXPECT_LT(races, 95'000);
}
