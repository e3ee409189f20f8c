//===- Interrupt.cpp - Stopping a long call early -------------------------===//

#include "kernel/Runtime/Interrupt.h"

#include <chrono>

using namespace kernelopt;

static thread_local InterruptCheck currentCheck = nullptr;

InterruptCheck kernelopt::setInterruptCheck(InterruptCheck check) {
  return std::exchange(currentCheck, check);
}

Status kernelopt::checkInterrupt() {
  using Clock = std::chrono::steady_clock;
  static thread_local Clock::time_point next;
  if (!currentCheck || Clock::now() < next)
    return {};
  if (currentCheck())
    return makeError(ErrorKind::Interrupted, "interrupted");
  next = Clock::now() + std::chrono::milliseconds(interruptMilliseconds);
  return {};
}
