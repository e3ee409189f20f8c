//===- Effects.td - How an op declares what it does to memory -------------===//
//
// An op is `Pure`, or only allocates, or has one of these as a trait:
//
//   Kernel_Effects<[Reads<"Pointer">]>
//   Kernel_Pinned<[Writes<"Slots", "Agent::TMA", "RingWait">]>
//
// Liveness, barriers, the re-check and the launcher's test for overlap all go
// by that declaration, and MLIR's `MemoryEffects` are derived from it. A kernel
// that holds any other op is refused.
//
//===----------------------------------------------------------------------===//

include "kernel/Dialect/KernelInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// `operand` names an accessor, `agent` is a C++ expression, and `completion` a
// case of `Completion`.
class Kernel_Touch<string operand, string modes, string agent,
                   string completion> {
  string text = "{.operand = get" # operand # "(), " # modes # ", .agent = " #
                agent # ", .completion = Completion::" # completion # "}";
}
class Reads<string operand, string agent = "Agent::Thread",
            string completion = "AtOnce">
    : Kernel_Touch<operand, ".reads = true", agent, completion>;
class Writes<string operand, string agent = "Agent::Thread",
             string completion = "AtOnce">
    : Kernel_Touch<operand, ".writes = true", agent, completion>;
class Updates<string operand, string agent = "Agent::Thread",
              string completion = "AtOnce">
    : Kernel_Touch<operand, ".reads = true, .writes = true", agent, completion>;

// `pinned` is a C++ expression.
class Kernel_Effects<list<Kernel_Touch> touches, string pinned = "false">
    : TraitList<[
  DeclareOpInterfaceMethods<Kernel_EffectfulOpInterface>,
  DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
  NativeOpTrait<"DeclaresKernelEffects", [], "", [{
    ::llvm::SmallVector<::mlir::kernel::Touch, 3> $cppClass::getTouches() {
      using namespace ::mlir::kernel;
      return {}] # !interleave(!foreach(x, touches, x.text), ", ") # [{};
    }
    bool $cppClass::isPinned() { return }] # pinned # [{; }
    void $cppClass::getEffects(
        ::llvm::SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
      ::mlir::kernel::addMemoryEffects(getTouches(), isPinned(), effects);
    }
  }]>]>;

class Kernel_Pinned<list<Kernel_Touch> touches = []>
    : Kernel_Effects<touches, "true">;
