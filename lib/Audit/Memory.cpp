//===- Memory.cpp - The interpreter's buffers -----------------------------===//

#include "Memory.h"

#include "kernel/Dialect/Buffers.h"

#include <cstring>

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;

std::shared_ptr<Storage> Storage::borrow(uint64_t address, int64_t bytes) {
  auto storage = std::make_shared<Storage>(address, bytes);
  storage->borrowed = reinterpret_cast<const std::byte *>(address);
  return storage;
}

APInt Storage::read(int64_t offset, Type element) const {
  unsigned bits = element.getIntOrFloatBitWidth();
  auto size = int64_t(llvm::divideCeil(bits, 8));
  const std::byte *first = own.empty() ? borrowed : own.data();
  uint64_t word = 0;
  if (first && offset >= 0 && offset <= bytes - size)
    std::memcpy(&word, first + offset, size);
  return {bits, bits == 1 ? word != 0 : word};
}

void Storage::write(int64_t offset, const APInt &value) {
  auto size = int64_t(llvm::divideCeil(value.getBitWidth(), 8));
  if (offset < 0 || offset > bytes - size)
    return;
  if (own.empty() && borrowed)
    own.assign(borrowed, borrowed + bytes);
  own.resize(bytes);
  uint64_t word = value.getZExtValue();
  std::memcpy(own.data() + offset, &word, size);
}

void Buffer::packIfRowMajor(Type type) {
  if (!isRowMajor(type))
    return;
  strides.assign(extents.size(), 1);
  for (size_t i = extents.size(); i-- > 1;)
    strides[i - 1] = int64_t(uint64_t(strides[i]) * uint64_t(extents[i]));
}

std::optional<int64_t> Buffer::getSpan(Type type) const {
  if (llvm::any_of(extents, [](int64_t extent) { return extent < 0; }))
    return std::nullopt;
  if (llvm::is_contained(extents, 0))
    return 0;
  uint64_t elements = 1;
  for (auto [extent, stride] : llvm::zip(extents, strides))
    elements =
        llvm::SaturatingMultiplyAdd<uint64_t>(extent - 1, stride, elements);
  uint64_t span = llvm::SaturatingMultiply<uint64_t>(
      elements, getElementBytes(getBufferElement(type)));
  return span <= INT64_MAX ? std::optional(int64_t(span)) : std::nullopt;
}

int64_t Buffer::getOffset(ArrayRef<int64_t> indices, Type type) const {
  uint64_t position = 0;
  for (auto [index, stride] : llvm::zip(indices, strides))
    position += uint64_t(index) * uint64_t(stride);
  if (auto shared = dyn_cast<SharedType>(type);
      shared && !shared.getSwizzle().empty()) {
    uint64_t swizzled = 0;
    for (auto [bit, basis] : llvm::enumerate(shared.getSwizzle()))
      swizzled ^= position >> bit & 1 ? basis : 0;
    position = swizzled;
  }
  return int64_t(uint64_t(offset) +
                 position * getElementBytes(getBufferElement(type)));
}

std::optional<int64_t> Buffer::locate(ArrayRef<int64_t> indices,
                                      Type type) const {
  for (auto [index, extent] : llvm::zip(indices, extents))
    if (index < 0 || index >= extent)
      return std::nullopt;
  return getOffset(indices, type);
}

Launch::Launch(FuncOp kernel, const kernelopt::KernelDescription &description,
               const kernelopt::Grid &grid,
               std::span<const uint64_t> parameters)
    : kernel(kernel), grid(grid) {
  using Kind = kernelopt::ParameterDescription::Kind;
  DenseMap<Value, uint64_t> addresses;
  for (auto [parameter, word] : llvm::zip(description.parameters, parameters)) {
    if (!llvm::is_contained(
            {Kind::Scalar, Kind::Address, Kind::Extent, Kind::Stride},
            parameter.kind))
      continue;
    Value argument = kernel.getArgument(parameter.index);
    Type type = argument.getType();
    if (parameter.kind == Kind::Scalar) {
      scalars[argument] = APInt(64, word).trunc(type.getIntOrFloatBitWidth());
      continue;
    }
    auto [entry, isNew] = buffers.try_emplace(argument);
    Buffer &buffer = entry->second;
    if (isNew) {
      llvm::append_range(buffer.extents, getBufferShape(type));
      llvm::append_range(buffer.strides, getBufferStrides(type));
    }
    if (parameter.kind == Kind::Address)
      addresses[argument] = word;
    else if (parameter.kind == Kind::Extent)
      buffer.extents[parameter.dimension] = int64_t(word);
    else
      buffer.strides[parameter.dimension] = int64_t(word);
  }
  for (auto &[argument, buffer] : buffers) {
    buffer.packIfRowMajor(argument.getType());
    buffer.storage = Storage::borrow(
        addresses[argument], buffer.getSpan(argument.getType()).value_or(0));
  }
}

std::shared_ptr<Storage> &Launch::getStorage(Value root, int64_t bytes) {
  std::shared_ptr<Storage> &storage = storages[root];
  // These addresses lie far from each other, and above any of the host's.
  constexpr unsigned hostAddressBits = 48;
  if (!storage)
    storage = std::make_shared<Storage>(
        uint64_t(storages.size()) << hostAddressBits, bytes);
  return storage;
}
