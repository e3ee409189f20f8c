//===- Argument.h - What a launch is given --------------------------------===//

#ifndef KERNEL_RUNTIME_ARGUMENT_H
#define KERNEL_RUNTIME_ARGUMENT_H

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace kernelopt {

enum class ElementType : uint8_t {
  I1,
  I8,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  F8E4M3FN,
  F8E5M2,
};

/// As MLIR writes it: "bf16".
std::string_view getSpelling(ElementType type);
std::optional<ElementType> parseElementType(std::string_view spelling);
/// Its size in memory. An `i1` takes a byte.
int64_t getBytes(ElementType type);
inline bool isInteger(ElementType type) { return type <= ElementType::I64; }

/// An address in a device's memory. The simulator's are the host's.
using Address = uint64_t;

/// The number of blocks along x, y and z.
using Grid = std::array<int64_t, 3>;

/// A scalar, or a strided buffer whose extents and strides the caller keeps.
struct Argument {
  ElementType type = ElementType::I32;
  bool isBuffer = false;
  /// A scalar's bits, or the address of a buffer's first element.
  uint64_t bits = 0;
  std::span<const int64_t> extents = {};
  /// In elements; one for each extent.
  std::span<const int64_t> strides = {};
};

/// What check mode is told of a buffer, beyond what the launch gives.
struct ArgumentCheck {
  static constexpr unsigned mostGapLevels = 4;

  /// The address of a byte for each of the buffer's: 0 where nothing has
  /// written that, and otherwise 255. 0 if all count as written.
  Address marks = 0;
  /// Pairs of bytes, the longest first: a period, and how much of each period
  /// the view has elements in.
  std::array<int64_t, size_t(2) * mostGapLevels> gaps = {};
};

/// The elements from a buffer's first to its last, both included: 0 if it is
/// empty, and nothing if an extent or a stride is negative or the size of those
/// elements overflows.
std::optional<int64_t> getSpan(const Argument &buffer);

} // namespace kernelopt

#endif // KERNEL_RUNTIME_ARGUMENT_H
