//===- CudaContext.h - The driver's state for one thread ------------------===//

#ifndef KERNEL_LIB_RUNTIME_CUDACONTEXT_H
#define KERNEL_LIB_RUNTIME_CUDACONTEXT_H

#include "CudaDriver.h"

namespace kernelopt::cuda {

/// While it lives, the current context is one on `device`: the caller's, or
/// else `primary`.
class ContextScope {
public:
  /// A stream that is not a default one belongs to a context, which is
  /// preferred to a current one that is not `primary`.
  ContextScope(const Driver &driver, int device, Handle primary, Handle stream);
  /// Makes `primary` current, whatever the caller's is.
  ContextScope(const Driver &driver, Handle primary);
  ContextScope(const ContextScope &) = delete;
  ~ContextScope();

  bool isPrimary() const { return context == primary; }
  /// Tells the context from all others, even from a dead one at its address.
  unsigned long long getId() const;

private:
  const Driver &driver;
  Handle primary, context = nullptr;
  bool isPushed = false;
};

/// Lets this thread set things up while a graph is being captured, which would
/// otherwise spoil the capture.
class RelaxedCapture {
public:
  explicit RelaxedCapture(const Driver &driver) : driver(driver) {
    driver.cuThreadExchangeStreamCaptureMode(&mode);
  }
  RelaxedCapture(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { driver.cuThreadExchangeStreamCaptureMode(&mode); }

private:
  const Driver &driver;
  int mode = captureModeRelaxed;
};

} // namespace kernelopt::cuda

#endif // KERNEL_LIB_RUNTIME_CUDACONTEXT_H
