//===- LaunchOps.td - Kernels and the values that a launch fixes ----------===//

def Kernel_FuncOp : Kernel_Op<"func", [
    FunctionOpInterface, IsolatedFromAbove, HasParent<"::mlir::ModuleOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "A kernel: the program that each block of the grid runs";
  let description = [{
    Arguments are scalars and `memref`s with the identity or a strided layout.
    The launcher checks each argument's type, rank, static extents and strides,
    and the byte alignment that `kernel.align` claims. A written argument may
    not overlap itself, nor another argument unless the kernel is `may_alias`.

    `num_warps` is a power of two up to 32, and 4 if omitted. It changes speed
    and the rounding of float reductions, and nothing else. Nor does
    `max_registers`, a cap for each thread that lets more blocks run at once.

    `cluster_size` is 1, 2, 4 or 8; above 1 it needs sm_90. That many
    consecutive blocks along `x` form a cluster: they run at the same time, and
    can view each other's shared buffers. A block's rank is its `program_id x`
    modulo the size, and the launcher checks that the grid has whole clusters.

    ```mlir
    kernel.func @nothing(%x: memref<?xf32> {kernel.align = 16}, %n: i32)
        attributes {num_warps = 8} {
      kernel.return
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs,
                       DefaultValuedOptionalAttr<I64Attr, "4">:$num_warps,
                       UnitAttr:$may_alias,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$cluster_size,
                       OptionalAttr<I64Attr>:$max_registers);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ArrayRef<Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ArrayRef<Type> getResultTypes() { return getFunctionType().getResults(); }
    Region *getCallableRegion() { return &getBody(); }
  }];
}

def Kernel_ReturnOp : Kernel_Op<"return", [
    Pure, Terminator, HasParent<"FuncOp">]> {
  let summary = "Ends a kernel";
  let description = [{
    A kernel returns nothing: its results are what it wrote to its buffers.

    ```mlir
    kernel.func @empty() {
      kernel.return
    }
    ```
  }];
  let assemblyFormat = "attr-dict";
}

class Kernel_GridOp<string mnemonic> : Kernel_Op<mnemonic, [Pure]> {
  let arguments = (ins Kernel_GridAxis:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Kernel_ProgramIdOp : Kernel_GridOp<"program_id"> {
  let summary = "This block's position along an axis of the grid";
  let description = [{
    The result is at least 0 and less than `kernel.num_programs` on that axis.

    ```mlir
    %p = kernel.program_id x
    ```
  }];
}

def Kernel_NumProgramsOp : Kernel_GridOp<"num_programs"> {
  let summary = "The number of blocks along an axis of the grid";
  let description = [{
    At most 2^31 - 1 along `x`, and 65535 along `y` and `z`. A launch value.

    ```mlir
    %n = kernel.num_programs y
    ```
  }];
}

class Kernel_MeasureOp<string mnemonic> : Kernel_Op<mnemonic, [Pure]> {
  let arguments = (ins AnyMemRef:$buffer, I64Attr:$dimension);
  let results = (outs Kernel_Extent:$result);
  let assemblyFormat = [{
    $buffer `,` $dimension attr-dict `:` type($buffer) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Kernel_DimOp : Kernel_MeasureOp<"dim"> {
  let summary = "The extent of one dimension of a global buffer";
  let description = [{
    With an `i32` result, the launcher checks that the extent is at most
    2^31 - 2^20, so that adding a tile's length to an index cannot wrap. For a
    view the check runs on the device.

    ```mlir
    %n = kernel.dim %matrix, 0 : memref<?x?xf32> -> i32
    ```
  }];
}

def Kernel_StrideOp : Kernel_MeasureOp<"stride"> {
  let summary = "The stride, in elements, of one dimension of a global buffer";
  let description = [{
    A stride is never negative. An `i32` result is checked as `kernel.dim`'s is.

    ```mlir
    %pitch = kernel.stride %matrix, 0 : memref<?x?xf32> -> i64
    ```
  }];
}
