//===- Npy.h - NumPy's file format ----------------------------------------===//

#ifndef KERNEL_TOOLS_NPY_H
#define KERNEL_TOOLS_NPY_H

#include "kernel/Runtime/Error.h"

#include <vector>

namespace kernelopt {

constexpr std::string_view npyMagic = "\x93NUMPY";

struct NpyArray {
  /// NumPy's letter for the type: b, i, u, f, or V for raw bytes.
  char kind = 'i';
  int64_t itemBytes = 4;
  std::vector<int64_t> shape;
  /// Whether the first index varies fastest.
  bool isFortranOrder = false;
  /// Little-endian.
  std::string data;

  /// In elements.
  std::vector<int64_t> getStrides() const;
  /// Rearranges the data so that the last index varies fastest.
  void makeRowMajor();
};

/// Reads versions 1 to 3, in either order of indices and of bytes. The message
/// of an error ends a sentence that begins with the file's name.
Result<NpyArray> parseNpy(std::string contents);

std::string writeNpy(const NpyArray &array);

} // namespace kernelopt

#endif // KERNEL_TOOLS_NPY_H
