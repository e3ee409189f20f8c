//===- Effects.cpp - Which memory the ops of a kernel touch ---------------===//

#include "kernel/Dialect/Effects.h"

#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
struct GlobalMemory : SideEffects::Resource::Base<GlobalMemory> {
  StringRef getName() final { return "GlobalMemory"; }
};
struct SharedMemory : SideEffects::Resource::Base<SharedMemory> {
  StringRef getName() final { return "SharedMemory"; }
};
} // namespace

/// Nothing for a value in registers.
static std::optional<Space> getSpace(Type type) {
  if (isa<SharedType>(type))
    return Space::Shared;
  if (isa<MemRefType, TensorMapType>(type))
    return Space::Global;
  if (auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(type)))
    return pointer.getSpace();
  return std::nullopt;
}

void mlir::kernel::addMemoryEffects(
    ArrayRef<Touch> touches, bool isPinned,
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  auto add = [&](SideEffects::Resource *memory, bool reads, bool writes) {
    if (reads)
      effects.emplace_back(MemoryEffects::Read::get(), memory);
    if (writes)
      effects.emplace_back(MemoryEffects::Write::get(), memory);
  };
  add(GlobalMemory::get(), isPinned, isPinned);
  add(SharedMemory::get(), isPinned, isPinned);
  for (const Touch &touch : touches) {
    std::optional<Space> space = getSpace(touch.operand.getType());
    if (space == Space::Global)
      add(GlobalMemory::get(), touch.reads, touch.writes);
    else if (space == Space::Shared)
      add(SharedMemory::get(), touch.reads, touch.writes);
  }
}

bool mlir::kernel::hasKnownEffects(Operation *op) {
  if (isa<EffectfulOp, FuncOp>(op))
    return true;
  if (!isa<MemoryEffectOpInterface>(op))
    return op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
  return cast<MemoryEffectOpInterface>(op).hasNoEffect() ||
         hasSingleEffect<MemoryEffects::Allocate>(op);
}

SmallVector<Touch, 3> mlir::kernel::getTouches(Operation *op) {
  auto declared = dyn_cast<EffectfulOp>(op);
  if (!declared) {
    assert(hasKnownEffects(op) && "checkSupported refuses such an op");
    return {};
  }
  SmallVector<Touch, 3> touches = declared.getTouches();
  llvm::erase_if(touches, [](const Touch &touch) {
    return !getSpace(touch.operand.getType());
  });
  // Pointers and tensor maps come straight from an op on their buffer.
  for (Touch &touch : touches)
    if (!isBuffer(touch.operand.getType()))
      touch.operand = touch.operand.getDefiningOp()->getOperand(0);
  return touches;
}

static bool touches(Operation *op, Value operand, bool Touch::*mode) {
  return llvm::any_of(cast<EffectfulOp>(op).getTouches(), [&](const Touch &x) {
    return x.operand == operand && x.*mode;
  });
}

bool mlir::kernel::reads(AccessOp access) {
  return touches(access, access.getPointer(), &Touch::reads);
}

bool mlir::kernel::writes(AccessOp access) {
  return touches(access, access.getPointer(), &Touch::writes);
}

bool mlir::kernel::isWritten(Value root) {
  SmallVector<Value> pending = {root};
  while (!pending.empty()) {
    Value memory = pending.pop_back_val();
    for (Operation *user : memory.getUsers()) {
      if (isa<EffectfulOp>(user) ? touches(user, memory, &Touch::writes)
                                 : !isMemoryEffectFree(user))
        return true;
      for (Value result : user->getResults())
        if (getSpace(result.getType()))
          pending.push_back(result);
    }
  }
  return false;
}

SmallVector<SharedUse, 2> mlir::kernel::getSharedUses(Operation *op) {
  SmallVector<SharedUse, 2> uses;
  for (const Touch &touch : getTouches(op)) {
    Value root = getRoot(touch.operand);
    auto onRing = dyn_cast_or_null<RingOp>(root.getDefiningOp());
    if (onRing)
      root = onRing.getSlots();
    else if ((onRing = dyn_cast<RingOp>(op)) && onRing.getSlots() != root)
      onRing = {};
    if (auto buffer = root.getDefiningOp<LocalAllocOp>())
      uses.push_back({touch, buffer, onRing ? onRing.getRing() : Value()});
  }
  return uses;
}
