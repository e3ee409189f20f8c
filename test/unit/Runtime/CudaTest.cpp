//===- CudaTest.cpp - What the runtime asks of the driver -----------------===//

#include "kernel/Runtime/Cuda.h"
#include "MockDriver.h"

#include <gtest/gtest.h>

using namespace kernelopt;
using Kind = ParameterDescription::Kind;
using Calls = std::vector<std::string>;

namespace {
class CudaTest : public testing::Test {
protected:
  CudaTest() {
    mock = {};
    description.name = description.entry = "k";
    description.threads = 64;
  }

  std::unique_ptr<Kernel> load() {
    mock.parameters.resize(description.parameters.size());
    return std::move(*gpu.load(description, ""));
  }

  /// 1000 bytes that may hold anything, and 1000 of zeros.
  void addWorkspaces() {
    description.expressions = {{Opcode::Constant, 64, {}, 250}};
    description.workspaces = {{"any", ElementType::I32, {0}, false},
                              {"zeros", ElementType::I32, {0}, true}};
    description.parameters = {{Kind::Workspace, 0}, {Kind::Workspace, 1}};
  }

  std::unique_ptr<Kernel> loadFaulty() {
    description.faultSites = {{"out-of-bounds",
                               "load leaves 'x'",
                               {"a.py", 7, 3},
                               true,
                               {4, 8},
                               {},
                               {}}};
    description.parameters = {{Kind::FaultRecord}};
    return load();
  }

  /// Does what the last launch's kernel would on a fault.
  void fault() {
    *reinterpret_cast<FaultRecord *>(mock.parameters.back()) = {
        FaultRecord::Complete, 0, {1, 2, 3}, 10, 99, 50};
  }

  MockDriver &mock = getMockDriver();
  CudaDevice &gpu = **CudaDevice::get(0);
  KernelDescription description;
  Grid grid = {1, 1, 1};
};
} // namespace

TEST_F(CudaTest, KnowsItsTargetAndRefusesAMissingGpu) {
  EXPECT_STREQ(gpu.getArchitecture(), "sm_90a");
  EXPECT_EQ(CudaDevice::get(1).getError().message,
            "error: cannot open GPU 1: the mock says no (CUDA error 101)");
}

TEST_F(CudaTest, LaunchesOnTheStreamAndLeavesTheCallersContext) {
  description.arguments = {
      {"x", ElementType::F32, true, {dynamic}, {{dynamic}}},
      {"flag", ElementType::I1, false, {}, {}}};
  description.parameters = {{Kind::Address, 0},
                            {Kind::Extent, 0},
                            {Kind::Stride, 0},
                            {Kind::Scalar, 1}};
  int foreign = 0, stream = 0;
  mock.contextStack = {&foreign};
  const int64_t extent = 5, stride = 3;
  Argument arguments[] = {
      {ElementType::F32, true, 4096, {&extent, 1}, {&stride, 1}},
      {ElementType::I1, false, 255}};
  ASSERT_FALSE(load()->launch(grid, arguments, {&stream}).failed());
  EXPECT_EQ(mock.parameters, (std::vector<uint64_t>{4096, 5, 3, 1}));
  EXPECT_EQ(mock.threads, 64U);
  EXPECT_EQ(mock.stream, &stream);
  EXPECT_NE(mock.context, &foreign);
  EXPECT_EQ(mock.contextStack, std::vector<void *>{&foreign});
}

TEST_F(CudaTest, LaunchesInTheCurrentContextOfItsGpuAndLoadsOnceInEach) {
  std::unique_ptr<Kernel> kernel = load();
  void *primary = mock.loads.back();
  int green = 0;
  mock.foreignDevice = 0;
  for (void *context : {primary, static_cast<void *>(&green), primary,
                        static_cast<void *>(&green)}) {
    mock.contextStack = {context};
    ASSERT_FALSE(kernel->launch(grid, {}).failed());
    EXPECT_EQ(mock.context, context);
  }
  EXPECT_EQ(mock.loads, (std::vector<void *>{primary, &green}));
}

TEST_F(CudaTest, KnowsTheSharedMemoryOfTheCard) {
  CudaDevice &small = **CudaDevice::get(86);
  EXPECT_STREQ(small.getArchitecture(), "sm_80");
  EXPECT_EQ(small.getSharedBytes(), 99 << 10);
}

TEST_F(CudaTest, MendsOnlySmallTensorMapsAndOnlyOnBlackwell) {
  auto hasBit85 = [](int ordinal, uint64_t rows) {
    TensorMap map = {4096, {32, rows}, {1024}, {32, 8}, 2, 4};
    EncodedTensorMap encoded = {};
    EXPECT_FALSE((*CudaDevice::get(ordinal))->encode(map, encoded).failed());
    return encoded.bytes[10] != std::byte{0xdf};
  };
  EXPECT_FALSE(hasBit85(100, 128));
  EXPECT_TRUE(hasBit85(100, 129));
  EXPECT_TRUE(hasBit85(0, 128));
}

TEST_F(CudaTest, SaysThatTheDriverIsTooOld) {
  mock.loadResult = 222;
  EXPECT_NE(
      gpu.load(description, "//\n.version 8.5\n")
          .getError()
          .message.find("needs PTX 8.5, and this driver is that of CUDA 12.2"),
      std::string::npos);
}

TEST_F(CudaTest, SaysHowManyBlocksAGridBarrierCanHave) {
  description.cooperative = true;
  mock.launchResult = 720;
  auto refuses = [&](uint32_t clusterSize, const char *text) {
    description.clusterSize = clusterSize;
    return load()->launch({400, 1, 1}, {}).getError().message.find(text) !=
           std::string::npos;
  };
  EXPECT_TRUE(refuses(1, "at most 264 of these;"));
  EXPECT_TRUE(refuses(4, "at most 120 of these in clusters of 4;"));
}

TEST_F(CudaTest, AnEmptyGridRunsNothing) {
  addWorkspaces();
  EXPECT_FALSE(load()->launch({4, 0, 1}, {}).failed());
  EXPECT_EQ(mock.calls, Calls{});
}

TEST_F(CudaTest, ReservesLargeSharedMemory) {
  description.sharedBytes = 100'000;
  ASSERT_FALSE(load()->launch(grid, {}).failed());
  EXPECT_EQ(mock.calls, (Calls{"reserve 100000", "launch"}));
  EXPECT_EQ(mock.sharedBytes, 100'000U);
  description.sharedBytes = 300'000;
  EXPECT_EQ(gpu.load(description, "").getError().tag, "shared-capacity");
}

TEST_F(CudaTest, WorkspacesShareOneAllocation) {
  addWorkspaces();
  ASSERT_FALSE(load()->launch(grid, {}).failed());
  EXPECT_EQ(mock.calls,
            (Calls{"allocate 2048", "zero 1024", "launch", "free"}));
  EXPECT_EQ(mock.parameters[0], mock.parameters[1] + 1024);
}

TEST_F(CudaTest, AFailedLaunchReleasesItsWorkspace) {
  addWorkspaces();
  mock.launchResult = 701;
  EXPECT_EQ(load()->launch(grid, {}).getError().kind, ErrorKind::Launch);
  EXPECT_TRUE(mock.allocations.empty());
}

TEST_F(CudaTest, AFailedAllocationLaunchesNothingAndLeaksNothing) {
  addWorkspaces();
  std::unique_ptr<Kernel> kernel = load();
  mock.allocationResult = 2;
  EXPECT_NE(kernel->launch(grid, {}).getError().message.find("2048 bytes"),
            std::string::npos);
  EXPECT_TRUE(mock.calls.empty());
  mock.allocationResult = 0;
  EXPECT_FALSE(kernel->launch(grid, {}).failed());
  EXPECT_TRUE(mock.allocations.empty());
}

TEST_F(CudaTest, LaunchesTheBlocksOfAGridBarrierTogether) {
  description.cooperative = true;
  ASSERT_FALSE(load()->launch(grid, {}).failed());
  EXPECT_EQ(mock.calls, Calls{"launch together"});
  mock.launchResult = 720;
  EXPECT_NE(load()->launch(grid, {}).getError().message.find("grid barrier"),
            std::string::npos);
}

TEST_F(CudaTest, StartsEarlyOnlyAKernelThatWaitsByItself) {
  ASSERT_FALSE(load()->launch(grid, {}).failed());
  description.startsEarly = true;
  ASSERT_FALSE(load()->launch(grid, {}, {&mock}).failed());
  EXPECT_EQ(mock.calls, (Calls{"launch", "early", "launch"}));
  EXPECT_EQ(mock.stream, &mock);
  EXPECT_EQ(mock.threads, description.threads);
}

TEST_F(CudaTest, UsesTheCallersWorkspaceIfItFits) {
  addWorkspaces();
  std::unique_ptr<Kernel> kernel = load();
  EXPECT_TRUE(kernel->launch(grid, {}, {nullptr, 4096, 2047}).failed());
  EXPECT_TRUE(kernel->launch(grid, {}, {nullptr, 4100, 4096}).failed());
  ASSERT_FALSE(kernel->launch(grid, {}, {nullptr, 4096, 2048}).failed());
  EXPECT_EQ(mock.calls, (Calls{"zero 1024", "launch"}));
  EXPECT_EQ(mock.parameters[1], 4096U);
}

TEST_F(CudaTest, AFaultIsReportedOnce) {
  std::unique_ptr<Kernel> kernel = loadFaulty();
  ASSERT_FALSE(kernel->launch(grid, {}).failed());
  EXPECT_FALSE(gpu.synchronize().failed());
  fault();
  EXPECT_EQ(gpu.synchronize().getError().message,
            "a.py:7:3: error: load leaves 'x' [out-of-bounds]\n"
            "a.py:7:3: note: in block (1, 2, 3) of kernel 'k', at element [1, "
            "2] of the tile: index 99, extent 50");
  EXPECT_FALSE(gpu.synchronize().failed());
}

TEST_F(CudaTest, AFaultWaitsOutACapture) {
  std::unique_ptr<Kernel> kernel = loadFaulty();
  ASSERT_FALSE(kernel->launch(grid, {}).failed());
  fault();
  mock.isCapturing = true;
  EXPECT_FALSE(gpu.takeFault(nullptr).failed());
  mock.isCapturing = false;
  EXPECT_TRUE(gpu.takeFault(nullptr).failed());
}

TEST_F(CudaTest, AFaultOutlivesItsKernelAndIsFoundAmongMany) {
  std::vector<std::unique_ptr<Kernel>> kernels(300);
  for (std::unique_ptr<Kernel> &kernel : kernels)
    kernel = loadFaulty();
  ASSERT_FALSE(kernels[200]->launch(grid, {}).failed());
  fault();
  kernels[200].reset();
  kernels[200] = loadFaulty();
  int found = 0;
  for (int launch = 0; launch < 10; ++launch)
    found += gpu.takeFault(nullptr).failed();
  EXPECT_EQ(found, 1);
}
