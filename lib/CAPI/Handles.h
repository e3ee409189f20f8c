//===- Handles.h - What the C API's handles are ---------------------------===//

#ifndef KERNEL_LIB_CAPI_HANDLES_H
#define KERNEL_LIB_CAPI_HANDLES_H

#include "kernel-c/Runtime.h"
#include "kernel/Runtime/Device.h"

#include <algorithm>

namespace kernelopt {

inline KernelDevice *wrap(Device *device) {
  return reinterpret_cast<KernelDevice *>(device);
}
inline Device *unwrap(KernelDevice *device) {
  return reinterpret_cast<Device *>(device);
}
inline KernelFunction *wrap(Kernel *kernel) {
  return reinterpret_cast<KernelFunction *>(kernel);
}
inline Kernel *unwrap(KernelFunction *function) {
  return reinterpret_cast<Kernel *>(function);
}

inline KernelLocation wrap(const SourceLocation &location) {
  return {location.file.c_str(), location.line, location.column};
}

/// Reads a struct that had `size` bytes in the caller's header. The fields that
/// an older one lacks are zero, and those that a newer one adds must be.
template <typename Struct>
Result<Struct> readSized(const Struct *given, size_t size, const char *name) {
  Struct known = {};
  if (size == sizeof known)
    return *given;
  std::span bytes(reinterpret_cast<const char *>(given), size);
  size_t common = std::min(size, sizeof known);
  if (std::ranges::any_of(bytes.subspan(common), std::identity()))
    return makeError(ErrorKind::Input,
                     std::string("'") + name +
                         "' sets a field that this older library lacks");
  std::ranges::copy(bytes.first(common), reinterpret_cast<char *>(&known));
  return known;
}

} // namespace kernelopt

#endif // KERNEL_LIB_CAPI_HANDLES_H
