//===- KernelOps.td - Every op of the kernel dialect ----------------------===//

#ifndef KERNEL_OPS_TD
#define KERNEL_OPS_TD

include "kernel/Dialect/KernelDialect.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Kernel_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kernel_Dialect, mnemonic, traits>;

class Kernel_Type<string predicate, string summary,
                  string cppType = "::mlir::Type">
    : Type<CPred<"::mlir::kernel::" # predicate # "($_self)">, summary, cppType>;

def Kernel_Tile : Kernel_Type<"isTile",
    "a tile with static power-of-two extents", "::mlir::RankedTensorType">;
def Kernel_Data : Kernel_Type<"isData", "a number or a tile of numbers">;
def Kernel_Indices : Kernel_Type<"isIndices",
    "an i8 to i64, or a tile of them">;
def Kernel_Booleans : Kernel_Type<"isBooleans", "an i1 or a tile of i1">;
def Kernel_Pointers : Kernel_Type<"isPointers",
    "a pointer or a tile of pointers">;
def Kernel_Buffer : AnyTypeOf<[AnyMemRef, Kernel_SharedType]>;
def Kernel_Extent : AnyTypeOf<[I32, I64]>;

include "kernel/Dialect/LaunchOps.td"
include "kernel/Dialect/TileOps.td"
include "kernel/Dialect/BufferOps.td"
include "kernel/Dialect/AccessOps.td"
include "kernel/Dialect/CollectiveOps.td"
include "kernel/Dialect/DotOps.td"
include "kernel/Dialect/CheckOps.td"
include "kernel/Dialect/DescriptorOps.td"
include "kernel/Dialect/Async.td"

#endif // KERNEL_OPS_TD
