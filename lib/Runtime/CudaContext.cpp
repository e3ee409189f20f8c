//===- CudaContext.cpp - The driver's state for one thread ----------------===//

#include "CudaContext.h"

using namespace kernelopt::cuda;

static bool isCurrentOn(const Driver &driver, int device) {
  int current = device;
  return !driver.cuCtxGetDevice ||
         (driver.cuCtxGetDevice(&current) == 0 && current == device);
}

/// Null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD` are 0, 1 and 2.
static bool isDefault(Handle stream) {
  return reinterpret_cast<uintptr_t>(stream) <= 2;
}

ContextScope::ContextScope(const Driver &driver, int device, Handle primary,
                           Handle stream)
    : driver(driver), primary(primary), context(primary) {
  Handle current = nullptr;
  driver.cuCtxGetCurrent(&current);
  if (current && current != primary && isCurrentOn(driver, device) &&
      (isDefault(stream) || !driver.cuStreamGetCtx ||
       driver.cuStreamGetCtx(stream, &context) != 0))
    context = current;
  isPushed = current != context && driver.cuCtxPushCurrent(context) == 0;
}

ContextScope::ContextScope(const Driver &driver, Handle primary)
    : driver(driver), primary(primary), context(primary),
      isPushed(driver.cuCtxPushCurrent(primary) == 0) {}

ContextScope::~ContextScope() {
  Handle popped = nullptr;
  if (isPushed)
    driver.cuCtxPopCurrent(&popped);
}

unsigned long long ContextScope::getId() const {
  unsigned long long id = 0;
  return driver.cuCtxGetId && driver.cuCtxGetId(context, &id) == 0
             ? id
             : reinterpret_cast<uintptr_t>(context);
}
