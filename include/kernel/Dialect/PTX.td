//===- PTX.td - Instructions that the NVVM dialect lacks ------------------===//

#ifndef KERNEL_PTX_TD
#define KERNEL_PTX_TD

include "kernel/Dialect/KernelDialect.td"
include "mlir/Dialect/LLVMIR/LLVMOpBase.td"

def PTX_Dialect : Dialect {
  let name = "ptx";
  let cppNamespace = "::mlir::ptx";
  let summary = "One thread's accesses, as PTX has them";
  let description = [{
    NVVM has no predicated access, and LLVM drops an `atomicrmw`'s ordering and
    scope. Lowering therefore makes every access of a kernel one of these ops.
    They become LLVM instructions or inline PTX for a GPU, and calls for the
    simulator. Pointers are in address space 1 (global) or 3 (shared).

    `buffer` is the number of a `ptx.begin_buffer`. Accesses with the same
    non-zero `interleave` are allowed to race with each other.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

class PTX_Op<string mnemonic, list<Trait> traits = []>
    : Op<PTX_Dialect, mnemonic, traits>;

def PTX_Bits : AnyTypeOf<[I8, I16, I32, I64,
                          FixedVectorOfLengthAndType<[2, 4], [I32]>]>;

def PTX_LoadOp : PTX_Op<"load", [AttrSizedOperandSegments,
    OptionalTypesMatchWith<"`other` has the result's type", "result", "other",
                           "$_self">]> {
  let summary = "`ld`, aligned to its size; gives `other` if `predicate` is false";
  let description = "`read_only` takes the non-coherent path, `ld.global.nc`.";
  let arguments = (ins LLVM_AnyPointer:$address, Optional<I1>:$predicate,
                       Optional<PTX_Bits>:$other, I32Attr:$buffer,
                       Kernel_CacheHint:$cache, UnitAttr:$read_only,
                       UnitAttr:$is_volatile);
  let results = (outs PTX_Bits:$result);
  let assemblyFormat = [{
    $cache $address (`if` $predicate^ `else` $other)? attr-dict
    `:` qualified(type($address)) `->` type($result)
  }];
}

def PTX_StoreOp : PTX_Op<"store"> {
  let summary = "`st`, aligned to its size, unless `predicate` is false";
  let description = "Bytes written by a `zero_fill` still count as unwritten.";
  let arguments = (ins LLVM_AnyPointer:$address, PTX_Bits:$value,
                       Optional<I1>:$predicate, I32Attr:$buffer,
                       I32Attr:$interleave, Kernel_CacheHint:$cache,
                       UnitAttr:$zero_fill);
  let assemblyFormat = [{
    $cache $address `,` $value (`if` $predicate^)? attr-dict
    `:` qualified(type($address)) `,` type($value)
  }];
}

def PTX_AtomicOp : PTX_Op<"atomic", [AttrSizedOperandSegments,
    AllTypesMatch<["value", "result"]>,
    OptionalTypesMatchWith<"it compares like with like", "value", "expected",
                           "$_self">]> {
  let summary = "`atom`, or `red` if unused; gives 0 if `predicate` is false";
  let description = [{
    Only `add` takes floats, and only `cas` takes i16. A vector is aligned to its
    size, and each of its elements is updated atomically.
  }];
  let arguments = (ins Kernel_AtomicKind:$kind, Kernel_Ordering:$ordering,
                       Kernel_Scope:$scope, LLVM_AnyPointer:$address,
                       AnyTypeOf<[I16, I32, I64, F16, BF16, F32, F64,
                                  FixedVectorOfLengthAndType<[2, 4], [F32]>,
                                  FixedVectorOfLengthAndType<[2, 4, 8],
                                                             [F16, BF16]>]>:$value,
                       Optional<AnyType>:$expected, Optional<I1>:$predicate,
                       I32Attr:$buffer, I32Attr:$interleave);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $kind $ordering $scope $address `,` $value (`expected` $expected^)?
    (`if` $predicate^)? attr-dict `:` qualified(type($address)) `,` type($value)
  }];
}

def PTX_BeginBufferOp : PTX_Op<"begin_buffer"> {
  let summary = "Tells the simulator where a buffer lies; no instruction";
  let description = [{
    Every thread passes it before it touches the buffer. Each passing starts a
    new, unwritten instance of a shared buffer.
  }];
  let arguments = (ins LLVM_AnyPointer:$address, I64:$bytes, I32Attr:$buffer,
                       StrAttr:$label);
  let assemblyFormat = [{
    $label $address `,` $bytes attr-dict `:` qualified(type($address))
  }];
}

def PTX_BeginWriteOp : PTX_Op<"begin_write"> {
  let summary = "Tells the simulator that a tile's write begins; no instruction";
  let description = [{
    Every thread passes it, whatever its mask, before each tile's stores or
    atomics. Writes by threads that have passed equally many belong to one op,
    which may name an address twice.
  }];
  let assemblyFormat = "attr-dict";
}

include "kernel/Dialect/PTXAsync.td"
include "kernel/Dialect/PTXMatrices.td"

#endif // KERNEL_PTX_TD
