//===- Limits.h - Sizes past which the answer is [limit] ------------------===//

#ifndef KERNEL_DIALECT_LIMITS_H
#define KERNEL_DIALECT_LIMITS_H

#include <cstdint>

namespace mlir::kernel::limits {

constexpr int64_t fileBytes = 16 << 20;
constexpr int64_t nesting = 128;
/// In one kernel once its calls are inlined, and in all kernels of a file.
constexpr int64_t ops = 200'000;
constexpr int64_t tileRank = 24;
constexpr int64_t elementsPerThread = 1024;
constexpr int64_t warps = 32;
constexpr int64_t clusterBlocks = 8;
/// The elements that one thread computes in all of a kernel's ops together.
constexpr int64_t instructions = 2'000'000;

} // namespace mlir::kernel::limits

#endif // KERNEL_DIALECT_LIMITS_H
