//===- CheckOps.td - Conditions, faults and printing ----------------------===//

def Kernel_RequireOp : Kernel_Op<"require", [Kernel_Pinned<>]> {
  let summary = "A condition that the launcher checks, and proofs may then use";
  let description = [{
    The condition, and those of the branches around it, depend only on launch
    values: integer arguments, the extents and strides of arguments,
    `kernel.num_programs`, constants, and integer arithmetic on these. The
    launcher refuses a launch that takes those branches and breaks the
    condition. It costs nothing on the device.

    That an argument, extent or stride is a multiple of a power of two, stated
    here, lets accesses use wider vectors.

    `{optimistic}` marks a condition that the compiler chose so as to drop a check
    on the device. A launch that breaks it may be valid, and needs the guarded kernel.

    ```mlir
    %rows = kernel.dim %matrix, 0 : memref<?x?xf32> -> i32
    %fits = arith.cmpi sle, %n, %rows : i32
    kernel.require %fits, "n is at most the number of rows"
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, UnitAttr:$optimistic);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

def Kernel_AssertOp : Kernel_Op<"assert", [Kernel_Pinned<>]> {
  let summary = "A condition that the device checks, and proofs may then use";
  let description = [{
    If any element is false, the whole block ends, and the host gets a fault with
    the message, the source line, the block and the element. The condition is a
    fact in the code that this op dominates.

    The compiler sets `fault` on its own checks. In scheduled IR, `all` is the
    conjunction of a tile's elements, on which every thread agrees.

    ```mlir
    kernel.assert %live, "every id is in range" : tensor<128xi1>
    ```
  }];
  let arguments = (ins Kernel_Booleans:$condition, StrAttr:$message,
                       Optional<I1>:$all,
                       DefaultValuedAttr<Kernel_FaultKind,
                                         "FaultKind::Assert">:$fault);
  let assemblyFormat = [{
    $condition `,` $message (`all` $all^)? (`fault` $fault^)? attr-dict
    `:` type($condition)
  }];
}

def Kernel_GuardOp : Kernel_Op<"guard", [Kernel_Pinned<>,
    TypesMatchWith<"there is one verdict for each index", "index", "passes",
                   "::mlir::kernel::getBooleansLike($_self)">,
    OptionalTypesMatchWith<"there is one i32 cause for each index", "index",
        "cause", "::mlir::kernel::getLike($_self, "
                 "::mlir::IntegerType::get($_self.getContext(), 32))">]> {
  let summary = "Reports an index that a guarded access skips";
  let description = [{
    The bounds check makes it, and masks the access. Where `passes` is false the
    host gets an `[out-of-bounds]` fault with the index and the extent. The block
    goes on, and nothing is proved.

    `cause` is read only for an element that fails. Its lowest bit says that the
    arithmetic of the index overflowed. The other bits are 0 if the element is
    used, and otherwise count from 1 in the locations of `kernel.selects`: that
    select discards the element, and the fault is `[speculative-load]`.
  }];
  let arguments = (ins Kernel_Booleans:$passes, Kernel_Indices:$index,
                       I64:$extent, StrAttr:$message,
                       Optional<Kernel_Indices>:$cause);
  let assemblyFormat = [{
    $passes `,` $message `index` $index `extent` $extent (`cause` $cause^)?
    attr-dict `:` type($index)
  }];
}

def Kernel_PrintOp : Kernel_Op<"print", [Kernel_Pinned<>]> {
  let summary = "Prints a label, and each element of a value once";
  let description = [{
    Each line gives the block, the label, the element's coordinates and its
    value, with enough digits to tell its bits. Integers are signed, unless
    `{as_unsigned}`; `{hex}` prints the bits instead. Lines come in no particular
    order. The label is plain text.

    ```mlir
    kernel.print "lane", %lane : tensor<128xi32>
    kernel.print "reached"
    ```
  }];
  let arguments = (ins StrAttr:$label, Optional<Kernel_Data>:$value,
                       UnitAttr:$as_unsigned, UnitAttr:$hex);
  let assemblyFormat = "$label (`,` $value^)? attr-dict (`:` type($value)^)?";
}
