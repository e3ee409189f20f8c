//===- BufferOps.td - Buffers and pointers into them ----------------------===//

// Diagnostics call a buffer by its SSA name, which parsing keeps in `label`.
class Kernel_BufferOp<string mnemonic, list<Trait> traits = []>
    : Kernel_Op<mnemonic, traits # [
          DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let hasVerifier = 1;
  let extraClassDefinition = [{
    void $cppClass::getAsmResultNames(OpAsmSetValueNameFn setName) {
      if (std::optional<StringRef> label = getLabel())
        setName(getResult(), *label);
    }
  }];
}

def Kernel_LocalAllocOp : Kernel_BufferOp<"local_alloc"> {
  let summary = "A new buffer in the block's shared memory";
  let description = [{
    Each execution makes a new, unwritten buffer, aligned to 16 bytes. It
    occupies memory only from its first access to its last. Scheduling gives it
    an `offset` in bytes, and marks the compiler's own buffers `scratch`.

    ```mlir
    %bins = kernel.local_alloc : !kernel.smem<3x100xi32>
    ```
  }];
  let arguments = (ins OptionalAttr<StrAttr>:$label,
                       OptionalAttr<I64Attr>:$offset, UnitAttr:$scratch);
  let results = (outs Res<Kernel_SharedType, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    `` custom<Label>($label) attr-dict `:` qualified(type($result))
  }];
}

def Kernel_WorkspaceOp : Kernel_BufferOp<"workspace"> {
  let summary = "Scratch in global memory that belongs to one launch";
  let description = [{
    All blocks of a launch see the same buffer, and no other launch does. It is
    row-major, aligned to 256 bytes, and holds zeros if `zeroed`, else anything.
    The operands give its dynamic extents and must be launch values. The op may
    not stand inside a loop or a branch.

    ```mlir
    %partial = kernel.workspace [%n : i32] {zeroed} : memref<?x256xi32>
    ```
  }];
  let arguments = (ins Variadic<Kernel_Extent>:$extents,
                       OptionalAttr<StrAttr>:$label, UnitAttr:$zeroed);
  let results = (outs Res<AnyMemRef, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    `` custom<Label>($label) (` ` `[` $extents^ `:` type($extents) `]`)?
    attr-dict `:` type($result)
  }];
}

def Kernel_ViewOp : Kernel_BufferOp<"view", [Pure, AttrSizedOperandSegments]> {
  let summary = "Part of a buffer, with its own shape, strides and element type";
  let description = [{
    The view begins `offset` elements into its source, which must be row-major
    and is counted as if flat. `extents` and `strides` give the result type's
    dynamic ones. `align` claims that the view's first byte is so aligned; the
    source must be aligned at least as well. A view of shared memory is shared,
    static and row-major.

    That the view lies inside its source and is aligned is proved, or else
    checked on the device, where a failure ends the block. Accesses are then
    proved against the view's own extents.

    With `peer`, the view is of the same shared buffer in the cluster's block of
    that rank, which is checked in the same way. Such a buffer is not made in a
    loop. The compiler places cluster barriers, so that the blocks access it as
    if they ran in step.

    ```mlir
    %rows = kernel.view %bytes[%n : i32] extents [%n : i32] {align = 16}
        : memref<?xi8> -> memref<?x64xf32>
    ```
  }];
  let arguments = (ins Kernel_Buffer:$source, Kernel_Extent:$offset,
                       Variadic<Kernel_Extent>:$extents,
                       Variadic<Kernel_Extent>:$strides,
                       OptionalAttr<StrAttr>:$label,
                       OptionalAttr<I64Attr>:$align, Optional<I32>:$peer);
  let results = (outs Kernel_Buffer:$result);
  let builders = [
    OpBuilder<(ins "Type":$type, "Value":$source, "Value":$offset,
                   "ValueRange":$extents, "ValueRange":$strides,
                   "StringAttr":$label, "IntegerAttr":$align), [{
      build($_builder, $_state, type, source, offset, extents, strides, label,
            align, Value());
    }]>];
  let assemblyFormat = [{
    `` custom<Label>($label) $source `[` $offset `:` type($offset) `]`
    (`extents` ` ` `[` $extents^ `:` type($extents) `]`)?
    (`strides` ` ` `[` $strides^ `:` type($strides) `]`)? (`peer` $peer^)?
    attr-dict `:` type($source) `->` type($result)
  }];
}

class Kernel_PtrOp<string mnemonic, Type bufferType>
    : Kernel_Op<mnemonic, [Pure]> {
  let arguments = (ins bufferType:$buffer, Variadic<Kernel_Indices>:$indices);
  let results = (outs Kernel_Pointers:$result);
  let assemblyFormat = [{
    $buffer `[` $indices `]` attr-dict `:` qualified(type($buffer))
    `` custom<IndexTypes>(ref(type($buffer)), type($indices), type($result))
  }];
  let hasVerifier = 1;
}

def Kernel_GlobalPtrOp : Kernel_PtrOp<"global_ptr", AnyMemRef> {
  let summary = "Pointers into a global buffer";
  let description = [{
    There is one signed index for each dimension. Tile indices share one shape,
    which is the result's; scalar indices broadcast against it.

    ```mlir
    %row = kernel.global_ptr %matrix[%n, %lane]
        : memref<?x?xf32>[i32, tensor<128xi32>]
    ```
  }];
}

def Kernel_LocalPtrOp : Kernel_PtrOp<"local_ptr", Kernel_SharedType> {
  let summary = "Pointers into a shared buffer";
  let description = [{
    Indices are as for `kernel.global_ptr`.

    ```mlir
    %bins = kernel.local_alloc : !kernel.smem<128xi32>
    %p = kernel.local_ptr %bins[%lane] : !kernel.smem<128xi32>[tensor<128xi32>]
    ```
  }];
}

def Kernel_AddPtrOp : Kernel_Op<"addptr", [Pure,
    AllTypesMatch<["pointer", "result"]>]> {
  let summary = "Adds to a pointer's last index";
  let description = [{
    The offset is signed, and the sum is taken in 64 bits. It never carries into
    another dimension. A scalar offset broadcasts against a tile of pointers.

    ```mlir
    %next = kernel.addptr %pointers, %lane
        : tensor<128x!kernel.ptr<i32, global>>, tensor<128xi32>
    ```
  }];
  let arguments = (ins Kernel_Pointers:$pointer, Kernel_Indices:$offset);
  let results = (outs Kernel_Pointers:$result);
  let assemblyFormat = [{
    $pointer `,` $offset attr-dict `:` type($pointer) `,` type($offset)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}
