//===- IntrinsicOps.td - PTX instructions and libdevice's functions -------===//

def Kernel_InlineAsmOp : Kernel_Op<"inline_asm", [Kernel_Pinned<>]> {
  let summary = "PTX that touches only registers, run on each element";
  let description = [{
    `$0`, `$1` and so on are the registers of the results and then of the inputs,
    which all have one shape. `constraints` gives each its width, as in LLVM: `b` is
    a predicate, `h` and `c` have 16 bits, `r` and `f` 32, and `l` and `d` 64. A
    result's begins with `=`, and a number ties an input to that result.

    The text runs once for each `pack` elements that are consecutive in row-major
    order. Elements narrower than 32 bits then share registers, the first in the low
    bits. A register holds zero until it is written.

    It may declare registers with `.reg`, nest braces and predicate instructions.
    Each instruction becomes a `kernel.intrinsic`, and one that has none is refused
    by name. `griddepcontrol` does nothing, since a kernel that starts early always
    waits before its first op.

    ```mlir
    %sum, %larger = kernel.inline_asm "add.s32 $0, $2, $3; max.s32 $1, $2, $3;",
        "=r,=r,r,r" (%lane, %lane : tensor<128xi32>, tensor<128xi32>)
        -> tensor<128xi32>, tensor<128xi32>
    ```
  }];
  let arguments = (ins StrAttr:$text, StrAttr:$constraints,
                       Variadic<AnyTypeOf<[Kernel_Data, Kernel_Pointers]>>:$inputs,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$pack);
  let results = (outs Variadic<Kernel_Data>:$outputs);
  let assemblyFormat = [{
    $text `,` $constraints (` ` `(` $inputs^ `:` type($inputs) `)`)? attr-dict
    `->` type($outputs)
  }];
  let hasVerifier = 1;
}

def Kernel_IntrinsicOp : Kernel_Op<"intrinsic", [Pure]> {
  let summary = "One PTX instruction, or one function of libdevice, on each element";
  let description = [{
    `callee` is an opcode such as `prmt.b32`, or a symbol such as `__nv_j0f`, from
    the compiler's tables. A `lop3` has its truth table as a last, decimal suffix.
    Operands and results of types `.f32` and `.f64` are floats, and all others are
    integers as wide as their registers. Proofs know nothing about the result.

    ```mlir
    %reversed = kernel.intrinsic "brev.b32"(%lane)
        : (tensor<128xi32>) -> tensor<128xi32>
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<Kernel_Data>:$inputs);
  let results = (outs Kernel_Data:$result);
  let assemblyFormat = [{
    $callee `(` $inputs `)` attr-dict `:` ` ` `(` type($inputs) `)` `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_SpecialRegisterOp : Kernel_Op<"special_register", [Kernel_Pinned<>]> {
  let summary = "Reads a clock, or which multiprocessor runs the block";
  let description = [{
    The registers are `%globaltimer` and `%clock64`, of 64 bits, and
    `%globaltimer_lo`, `%globaltimer_hi`, `%clock`, `%smid` and `%nsmid`, of 32. One
    thread reads it, and the whole block gets that value.

    ```mlir
    %now = kernel.special_register "%globaltimer" : i64
    ```
  }];
  let arguments = (ins StrAttr:$register_name);
  let results = (outs Kernel_Extent:$result);
  let assemblyFormat = "$register_name attr-dict `:` type($result)";
  let hasVerifier = 1;
}
