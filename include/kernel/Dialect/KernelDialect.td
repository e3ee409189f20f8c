//===- KernelDialect.td - The dialect, its types and attributes -----------===//

#ifndef KERNEL_DIALECT_TD
#define KERNEL_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::mlir::kernel";
  let summary = "GPU kernels as sequential programs over tiles";
  let description = [{
    A kernel is one sequential program that every block of a grid runs. Its
    values are scalars and tiles: builtin `tensor`s with static power-of-two
    extents. Arithmetic and control flow are `arith`, `math` and `scf`; helpers
    are private `func.func`s; global buffers are `memref` arguments.

    Element types are `i1`, `i8`, `i16`, `i32`, `i64`, `f16`, `bf16`, `f32`,
    `f64`, `f8E4M3FN` and `f8E5M2`. In memory an `i1` takes one byte.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::kernel::SchedDialect"];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
  private:
    void registerOps();
    void registerTypes();
  }];
}

//===----------------------------------------------------------------------===//
// Enumerations
//===----------------------------------------------------------------------===//

class Kernel_Enum<string name, string summary, list<list<string>> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases),
                           I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::mlir::kernel";
}

def Kernel_Space : Kernel_Enum<"Space", "memory space",
    [["Global", "global"], ["Shared", "shared"]]>;

def Kernel_GridAxis : Kernel_Enum<"GridAxis", "axis of the grid",
    [["X", "x"], ["Y", "y"], ["Z", "z"]]>;

def Kernel_CombineKind : Kernel_Enum<"CombineKind", "built-in combiner",
    [["Add", "add"], ["Mul", "mul"], ["Max", "max"], ["Min", "min"],
     ["UMax", "umax"], ["UMin", "umin"], ["MaxNum", "maxnum"],
     ["MinNum", "minnum"], ["And", "and"], ["Or", "or"], ["Xor", "xor"]]>;

def Kernel_AtomicKind : Kernel_Enum<"AtomicKind", "atomic operation",
    [["Add", "add"], ["Max", "max"], ["Min", "min"], ["UMax", "umax"],
     ["UMin", "umin"], ["And", "and"], ["Or", "or"], ["Xor", "xor"],
     ["Exchange", "exchange"], ["CompareAndSwap", "cas"]]>;

def Kernel_Ordering : Kernel_Enum<"Ordering", "memory ordering",
    [["Relaxed", "relaxed"], ["Acquire", "acquire"], ["Release", "release"],
     ["AcquireRelease", "acq_rel"]]>;

def Kernel_Scope : Kernel_Enum<"Scope", "threads that an atomic is atomic for",
    [["Block", "block"], ["Device", "device"], ["System", "system"]]>;

def Kernel_CacheHint : Kernel_Enum<"CacheHint", "cache hint",
    [["Normal", "normal"], ["Streaming", "streaming"], ["L2Only", "l2_only"],
     ["EvictFirst", "evict_first"], ["EvictLast", "evict_last"]]>;

def Kernel_FaultKind : Kernel_Enum<"FaultKind", "tag of a fault",
    [["Assert", "assert"], ["OutOfBounds", "out_of_bounds"],
     ["Misaligned", "misaligned"], ["Step", "step"]]>;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

def Kernel_PointerType : TypeDef<Kernel_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "A buffer and one index for each of its dimensions";
  let description = [{
    Pointers pass through `splat`, `reshape`, `broadcast`, `transpose`,
    `arith.select`, loops, branches and calls, but not out of the region that
    made their buffer. Making one is always legal; only an access needs its
    indices in bounds. There is no cast from or to an integer.
  }];
  let parameters = (ins "::mlir::Type":$pointee,
                        EnumParameter<Kernel_Space>:$space);
  let assemblyFormat = "`<` $pointee `,` $space `>`";
  let genVerifyDecl = 1;
}

def Kernel_SharedType : TypeDef<Kernel_Dialect, "Shared"> {
  let mnemonic = "smem";
  let summary = "A row-major buffer in shared memory, of any static shape";
  let description = [{
    The compiler's own scratch may carry `swizzle = [...]`: an invertible
    linear map from the bits of an index to the bits of its position.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape,
                        "::mlir::Type":$elementType,
                        ArrayRefParameter<"uint32_t">:$swizzle);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

def Kernel_TargetAttr : AttrDef<Kernel_Dialect, "Target"> {
  let mnemonic = "target";
  let summary = "The GPU that a module is scheduled for";
  let description = [{
    It stands on the module as `kernel.target`. The first pass that needs a target
    sets it, and every later one refuses another. `shared_bytes` and `features`
    default to all that the architecture has, and may be less.

    ```mlir
    module attributes {kernel.target =
        #kernel.target<"sm_90a", shared_bytes = 101376, features = [tma, wgmma]>} {}
    ```
  }];
  let parameters = (ins StringRefParameter<>:$architecture,
                        "int64_t":$sharedBytes, "uint32_t":$features);
  let hasCustomAssemblyFormat = 1;
}

#endif // KERNEL_DIALECT_TD
