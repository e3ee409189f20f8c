//===- KernelInterfaces.td - What families of ops share -------------------===//

#ifndef KERNEL_INTERFACES_TD
#define KERNEL_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Kernel_EffectfulOpInterface : OpInterface<"EffectfulOp"> {
  let cppNamespace = "::mlir::kernel";
  let description = "An op that has declared its effects.";
  let methods = [
    InterfaceMethod<"The memory that it reads and writes.",
                    "::llvm::SmallVector<::mlir::kernel::Touch, 3>",
                    "getTouches">,
    InterfaceMethod<[{Whether it also waits, orders or reports, so that it may
                      not be dropped or merged, nor an access moved across it.}],
                    "bool", "isPinned">,
  ];
}

def Kernel_AccessOpInterface : OpInterface<"AccessOp"> {
  let cppNamespace = "::mlir::kernel";
  let description = "An op that touches memory through masked pointers.";
  let methods = [
    InterfaceMethod<"The pointers.", "::mlir::Value", "getPointer">,
    InterfaceMethod<"The mask, or null.", "::mlir::Value", "getMask">,
    InterfaceMethod<"The mask, to change it.", "::mlir::MutableOperandRange",
                    "getMaskMutable">,
    InterfaceMethod<"Whether a device check may stand in for a proof.", "bool",
                    "getGuarded">,
    InterfaceMethod<"Elements per instruction.", "std::optional<uint64_t>",
                    "getVector">,
    InterfaceMethod<"Sets the elements per instruction.", "void", "setVector",
                    (ins "std::optional<uint64_t>":$width)>,
  ];
}

def Kernel_RingOpInterface : OpInterface<"RingOp"> {
  let cppNamespace = "::mlir::kernel";
  let description = "An op that fills, awaits or names a slot of a ring.";
  let methods = [
    InterfaceMethod<"The mbarriers.", "::mlir::Value", "getRing">,
    InterfaceMethod<"The buffer of tiles.", "::mlir::Value", "getSlots">,
  ];
}

#endif // KERNEL_INTERFACES_TD
