//===- Touch.h - One entry of an op's declared effects --------------------===//

#ifndef KERNEL_DIALECT_TOUCH_H
#define KERNEL_DIALECT_TOUCH_H

#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::kernel {

/// The part of the GPU that touches the memory.
enum class Agent { Thread, TMA, TensorCore };

/// The op that tells when a touch has ended.
enum class Completion { AtOnce, RingWait, StoreWait, DotWait };

struct Touch {
  /// Pointers, a buffer or a tensor map. Anything else is in registers.
  Value operand;
  bool reads = false, writes = false;
  Agent agent = Agent::Thread;
  Completion completion = Completion::AtOnce;
};

/// What upstream's passes are told of an op with these declared effects.
void addMemoryEffects(ArrayRef<Touch> touches, bool isPinned,
                      SmallVectorImpl<MemoryEffects::EffectInstance> &effects);

} // namespace mlir::kernel

namespace mlir::OpTrait {
/// Carries the code that Effects.td generates.
template <typename Op>
struct DeclaresKernelEffects : TraitBase<Op, DeclaresKernelEffects> {};
} // namespace mlir::OpTrait

#endif // KERNEL_DIALECT_TOUCH_H
