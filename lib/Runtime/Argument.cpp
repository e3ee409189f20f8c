//===- Argument.cpp - What a launch is given ------------------------------===//

#include "kernel/Runtime/Argument.h"

#include <algorithm>

using namespace kernelopt;

namespace {
struct TypeFacts {
  std::string_view spelling;
  int64_t bytes;
};
} // namespace

/// In the order of `ElementType`.
static constexpr TypeFacts types[] = {
    {"i1", 1},  {"i8", 1},       {"i16", 2},    {"i32", 4},
    {"i64", 8}, {"f16", 2},      {"bf16", 2},   {"f32", 4},
    {"f64", 8}, {"f8E4M3FN", 1}, {"f8E5M2", 1},
};

std::string_view kernelopt::getSpelling(ElementType type) {
  return types[size_t(type)].spelling;
}

std::optional<ElementType>
kernelopt::parseElementType(std::string_view spelling) {
  for (size_t type = 0; type < std::size(types); ++type)
    if (types[type].spelling == spelling)
      return ElementType(type);
  return std::nullopt;
}

int64_t kernelopt::getBytes(ElementType type) {
  return types[size_t(type)].bytes;
}

std::optional<int64_t> kernelopt::getSpan(const Argument &buffer) {
  bool isEmpty = false;
  for (int64_t extent : buffer.extents) {
    if (extent < 0)
      return std::nullopt;
    isEmpty |= extent == 0;
  }
  if (isEmpty)
    return 0;
  int64_t span = 1, reach = 0;
  for (size_t dimension = 0; dimension < buffer.extents.size(); ++dimension) {
    int64_t stride = buffer.strides[dimension];
    if (stride < 0 ||
        __builtin_mul_overflow(buffer.extents[dimension] - 1, stride, &reach) ||
        __builtin_add_overflow(span, reach, &span))
      return std::nullopt;
  }
  if (__builtin_mul_overflow(span, getBytes(buffer.type), &reach))
    return std::nullopt;
  return span;
}
