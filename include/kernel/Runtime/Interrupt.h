//===- Interrupt.h - Stopping a long call early ---------------------------===//

#ifndef KERNEL_RUNTIME_INTERRUPT_H
#define KERNEL_RUNTIME_INTERRUPT_H

#include "kernel/Runtime/Error.h"

namespace kernelopt {

/// Says whether the host wants the current call to stop.
using InterruptCheck = bool (*)();

/// How often a long call asks.
constexpr int interruptMilliseconds = 20;

/// Sets this thread's check, which may be null, and returns the last.
InterruptCheck setInterruptCheck(InterruptCheck check);

/// An error if this thread's check wants to stop. The check runs at most once
/// in each interval, and must be on the thread's own stack, not on a fiber's.
Status checkInterrupt();

} // namespace kernelopt

#endif // KERNEL_RUNTIME_INTERRUPT_H
