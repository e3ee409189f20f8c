//===- TensorCore.h - The arithmetic of one warp's matmul -----------------===//
//
// An H100 adds the products of one instruction and the old sum in one step. It
// aligns them to the largest exponent, cuts each to 25 bits below that, adds
// them exactly, and cuts the total to a float. For 8-bit floats in `wgmma` both
// cuts are to 13 bits. PTX leaves all this open, and other GPUs differ.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_SIMULATOR_TENSORCORE_H
#define KERNEL_SIMULATOR_TENSORCORE_H

#include "kernel/Runtime/Argument.h"

#include <array>
#include <span>

namespace kernelopt::sim {

/// The part of K that one instruction covers, in one row of `a` or one column
/// of `b`.
constexpr uint32_t lineBytes = 32;
using Line = std::array<uint8_t, lineBytes>;

/// Adds `a` times `b` to `accumulator`, which is row-major. `F32` means tf32.
void multiply(std::span<const Line> a, ElementType aType,
              std::span<const Line> b, ElementType bType,
              std::span<uint32_t> accumulator);

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_TENSORCORE_H
