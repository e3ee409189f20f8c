//===- MockDriver.cpp - A CUDA driver that runs nothing, and takes notes --===//

#include "MockDriver.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

static MockDriver mock;

MockDriver &getMockDriver() { return mock; }

static int note(const std::string &call) {
  mock.calls.push_back(call);
  return 0;
}

/// Gives a handle that is not null.
static int create(void **handle) {
  *handle = &mock;
  return 0;
}

#define SUCCEEDS(name)                                                         \
  int name() { return 0; }

extern "C" {
// clang-format off
SUCCEEDS(cuInit) SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuCtxGetLimit)
SUCCEEDS(cuCtxSetLimit) SUCCEEDS(cuModuleUnload) SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuMemcpyHtoDAsync_v2) SUCCEEDS(cuMemcpyDtoHAsync_v2)
SUCCEEDS(cuMemcpyDtoDAsync_v2) SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuEventRecord) SUCCEEDS(cuEventElapsedTime) SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
    // clang-format on

    int cuDevicePrimaryCtxRetain(void **context) {
  return create(context);
}
int cuModuleGetFunction(void **function) { return create(function); }
int cuMemPoolCreate(void **pool) { return create(pool); }

int cuGetErrorString(int, const char **text) {
  *text = "the mock says no";
  return 0;
}

/// GPU 0 is an H100, 86 an A10, and 100 a B200.
int cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return ordinal == 0 || ordinal == 86 || ordinal == 100 ? 0 : 101;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  int capability = device ? device : 90;
  *value = attribute == 16   ? 132
           : attribute == 75 ? capability / 10
           : attribute == 76 ? capability % 10
           : attribute == 97 ? (capability == 86 ? 99 : 227) << 10
                             : 0;
  return 0;
}

int cuDriverGetVersion(int *version) {
  *version = 12'020;
  return 0;
}

int cuCtxGetDevice(int *device) {
  *device = mock.foreignDevice;
  return 0;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) {
  *blocks = 2;
  return 0;
}

int cuOccupancyMaxActiveClusters(int *clusters) {
  *clusters = 30;
  return 0;
}

int cuTensorMapEncodeTiled(void *map) {
  std::memset(map, 0xff, 128);
  return 0;
}

int cuCtxGetCurrent(void **context) {
  *context = mock.contextStack.empty() ? nullptr : mock.contextStack.back();
  return 0;
}

int cuModuleLoadDataEx(void **module) {
  cuCtxGetCurrent(&mock.loads.emplace_back());
  return mock.loadResult ? mock.loadResult : create(module);
}

int cuCtxPushCurrent_v2(void *context) {
  mock.contextStack.push_back(context);
  return 0;
}

int cuCtxPopCurrent_v2() {
  mock.contextStack.pop_back();
  return 0;
}

/// 40 registers, and 8 bytes of local memory.
int cuFuncGetAttribute(int *value, int attribute) {
  *value = attribute == 4 ? 40 : attribute == 3 ? 8 : 0;
  return 0;
}

int cuFuncSetAttribute(void *, int, int value) {
  return note("reserve " + std::to_string(value));
}

int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned threads,
                   unsigned, unsigned, unsigned sharedBytes, void *stream,
                   void **parameters) {
  for (uint64_t &parameter : mock.parameters)
    parameter = *static_cast<uint64_t *>(*parameters++);
  mock.threads = threads;
  mock.sharedBytes = sharedBytes;
  mock.stream = stream;
  cuCtxGetCurrent(&mock.context);
  note("launch");
  return mock.launchResult;
}

/// `CUlaunchConfig`, with its one attribute as words.
struct Configuration {
  unsigned gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes;
  void *stream;
  const int *attribute;
  unsigned attributeCount;
};

int cuLaunchKernelEx(const Configuration *given, void *function,
                     void **parameters) {
  if (given->attributeCount == 1 && given->attribute[0] == 6 &&
      given->attribute[2] == 1)
    note("early");
  return cuLaunchKernel(function, given->gridX, given->gridY, given->gridZ,
                        given->blockX, given->blockY, given->blockZ,
                        given->sharedBytes, given->stream, parameters);
}

int cuLaunchCooperativeKernel() {
  note("launch together");
  return mock.launchResult;
}

int cuMemAllocFromPoolAsync(uint64_t *address, size_t bytes) {
  if (mock.allocationResult)
    return mock.allocationResult;
  *address = (mock.allocations.size() + 1) << 40;
  mock.allocations.insert(*address);
  return note("allocate " + std::to_string(bytes));
}

int cuMemFreeAsync(uint64_t address) {
  mock.allocations.erase(address);
  return note("free");
}

int cuMemsetD8Async(uint64_t, unsigned char, size_t bytes) {
  return note("zero " + std::to_string(bytes));
}

int cuMemHostAlloc(void **memory, size_t bytes) {
  *memory = mock.pinned = std::aligned_alloc(4096, bytes);
  return 0;
}

int cuStreamIsCapturing(void *, int *status) {
  *status = mock.isCapturing;
  return 0;
}

// For the tests in Python, which cannot read a `MockDriver`.
long mockCountLaunches() { return std::ranges::count(mock.calls, "launch"); }
void *mockGetStream() { return mock.stream; }
void *mockGetPinned() { return mock.pinned; }
void mockSetCapturing(int isCapturing) { mock.isCapturing = isCapturing; }
uint64_t *mockKeepParameters(int count) {
  mock.parameters.resize(count);
  return mock.parameters.data();
}
}
