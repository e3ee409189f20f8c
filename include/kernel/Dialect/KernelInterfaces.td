//===- KernelInterfaces.td - What loads, stores and atomics share ---------===//

include "mlir/IR/OpBase.td"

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
    InterfaceMethod<[{The bits of an element's number that select within a
                      vector, if they are not its lowest register bits.}],
                    "std::optional<::llvm::ArrayRef<int32_t>>", "getVectorBits">,
    InterfaceMethod<"Sets those bits.", "void", "setVectorBitsAttr",
                    (ins "::mlir::DenseI32ArrayAttr":$bits)>,
    InterfaceMethod<"How the mask varies inside one vector.",
                    "::mlir::kernel::MaskShape", "getMaskShape">,
    InterfaceMethod<"Sets how the mask varies inside one vector.", "void",
                    "setMaskShape",
                    (ins "::mlir::kernel::MaskShape":$shape)>,
  ];
}
