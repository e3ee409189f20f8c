//===- MockDriver.h - A CUDA driver that runs nothing, and takes notes ----===//

#ifndef TEST_RUNTIME_MOCKDRIVER_H
#define TEST_RUNTIME_MOCKDRIVER_H

#include <cstdint>
#include <set>
#include <string>
#include <vector>

struct MockDriver {
  /// The calls that matter to a test, in order.
  std::vector<std::string> calls;
  std::set<uint64_t> allocations;
  std::vector<void *> contextStack;
  /// The GPU of every context but the primary one.
  int foreignDevice = 1;
  int loadResult = 0;
  /// The context of each module that was loaded.
  std::vector<void *> loads;
  /// The pinned memory that was allocated last, which holds fault records.
  void *pinned = nullptr;
  bool isCapturing = false;
  int launchResult = 0, allocationResult = 0;

  /// Of the last launch. A test says how many parameters to copy.
  std::vector<uint64_t> parameters;
  void *stream = nullptr, *context = nullptr;
  unsigned threads = 0, sharedBytes = 0;
};

__attribute__((visibility("default"))) MockDriver &getMockDriver();

#endif // TEST_RUNTIME_MOCKDRIVER_H
