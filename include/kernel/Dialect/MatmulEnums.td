//===- MatmulEnums.td - How exactly a matmul takes its operands -----------===//

#ifndef KERNEL_MATMUL_ENUMS_TD
#define KERNEL_MATMUL_ENUMS_TD

include "mlir/IR/EnumAttr.td"

def Kernel_Precision : I32EnumAttr<"Precision", "precision of f32 operands", [
    I32EnumAttrCase<"IEEE", 0, "ieee">,
    I32EnumAttrCase<"TF32", 1, "tf32">,
    I32EnumAttrCase<"TF32x3", 2, "tf32x3">,
    I32EnumAttrCase<"BF16x3", 3, "bf16x3">,
    I32EnumAttrCase<"BF16x6", 4, "bf16x6">]> {
  let cppNamespace = "::mlir::kernel";
}

#endif // KERNEL_MATMUL_ENUMS_TD
