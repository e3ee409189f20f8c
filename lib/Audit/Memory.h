//===- Memory.h - The interpreter's buffers -------------------------------===//

#ifndef KERNEL_LIB_AUDIT_MEMORY_H
#define KERNEL_LIB_AUDIT_MEMORY_H

#include "kernel/Dialect/KernelOps.h"
#include "kernel/Runtime/Description.h"

namespace mlir::kernel::audit {

/// The elements of a value, in row-major order. A scalar has one.
using Tile = std::vector<APInt>;

/// The bytes of a root buffer.
class Storage {
public:
  /// Zeros.
  Storage(uint64_t address, int64_t bytes) : address(address), bytes(bytes) {}
  /// The host's memory at `address`, which is copied before it is written.
  static std::shared_ptr<Storage> borrow(uint64_t address, int64_t bytes);

  /// What lies outside the storage reads as zero, and is not written.
  APInt read(int64_t offset, Type element) const;
  void write(int64_t offset, const APInt &value);

  /// Where it would be in its memory space, for alignment and overlap.
  const uint64_t address;
  const int64_t bytes;

private:
  const std::byte *borrowed = nullptr;
  std::vector<std::byte> own;
};

struct Buffer {
  std::shared_ptr<Storage> storage;
  /// Of its first element in the storage, in bytes.
  int64_t offset = 0;
  SmallVector<int64_t, 2> extents = {}, strides = {};
  /// Whether it stands for the memory of another block of the cluster.
  bool isPeer = false;

  /// Gives a row-major buffer of `type` its strides.
  void packIfRowMajor(Type type);
  /// The bytes from its first element to the end of its last; nothing if an
  /// extent or a stride is negative, or that overflows.
  std::optional<int64_t> getSpan(Type type) const;
  /// The offset in the storage of the element at `indices`; nothing if one of
  /// them is outside its dimension.
  std::optional<int64_t> locate(ArrayRef<int64_t> indices, Type type) const;
  /// The same for any indices, wrapping as addresses do.
  int64_t getOffset(ArrayRef<int64_t> indices, Type type) const;
};

/// What the blocks of one launch have in common.
struct Launch {
  Launch(FuncOp kernel, const kernelopt::KernelDescription &description,
         const kernelopt::Grid &grid, std::span<const uint64_t> parameters);

  /// The one storage of a workspace or a table, which starts as zeros.
  std::shared_ptr<Storage> &getStorage(Value root, int64_t bytes);

  FuncOp kernel;
  kernelopt::Grid grid;
  DenseMap<Value, APInt> scalars;
  DenseMap<Value, Buffer> buffers;

private:
  DenseMap<Value, std::shared_ptr<Storage>> storages;
};

} // namespace mlir::kernel::audit

#endif // KERNEL_LIB_AUDIT_MEMORY_H
