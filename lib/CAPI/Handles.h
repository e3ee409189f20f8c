//===- Handles.h - What the C API's handles are ---------------------------===//

#ifndef KERNEL_LIB_CAPI_HANDLES_H
#define KERNEL_LIB_CAPI_HANDLES_H

#include "kernel-c/Runtime.h"
#include "kernel/Runtime/Device.h"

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

} // namespace kernelopt

#endif // KERNEL_LIB_CAPI_HANDLES_H
