//===- DotOps.td - Matrix products ----------------------------------------===//

class Kernel_ProductOp<string mnemonic, list<Trait> traits = []>
    : Kernel_Op<mnemonic, traits # [AllTypesMatch<["c", "result"]>]> {
  dag matrices = (ins Kernel_Tile:$a, Kernel_Tile:$b, Kernel_Tile:$c,
                      UnitAttr:$transpose_a, UnitAttr:$transpose_b);
  let results = (outs Kernel_Tile:$result);
  let hasVerifier = 1;
}

def Kernel_DotOp : Kernel_ProductOp<"dot", [Pure]> {
  let summary = "The matrix product of `a` and `b`, plus `c`";
  let description = [{
    `a` is M x K, or K x M with `{transpose_a}`; `b` is K x N, or N x K with
    `{transpose_b}`; `c` and the result are M x N. Any extents will do.

    | `a` and `b` | `c` |
    |---|---|
    | both `f16`, both `bf16`, both `f32`, or any two 8-bit floats | `f32` |
    | `i8`, signed | `i32`, which wraps |
    | `f64` | `f64` |

    `f32` and `f64` products are fused multiply-adds in the order of K. With
    `{tf32}`, the low 13 bits of each `f32` operand are ignored instead. In every
    other float product the order and the rounding of the sum are the hardware's.

    ```mlir
    %zero = arith.constant dense<0.0> : tensor<8x8xf32>
    %gram = kernel.dot %tile, %tile, %zero {transpose_b}
        : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x8xf32>
    ```
  }];
  let arguments = !con(matrices, (ins UnitAttr:$tf32));
  let assemblyFormat = [{
    $a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `->` type($result)
  }];
}

def Kernel_AsyncDotOp : Kernel_ProductOp<"async_dot"> {
  let summary = "Starts a product on each warpgroup's tensor cores (scheduled IR)";
  let description = [{
    The operands are as for `kernel.dot`, and `f32` means `tf32`. `b`, and `a`
    unless it is in registers, are loads marked `kernel.in_place`: the product
    reads their shared memory itself, until a `kernel.dot_wait` retires it. Until
    then its result may only be the `c` of another `async_dot`, or pass through
    waits and loops. Where `accumulates` is false, `c` counts as zero.
  }];
  let arguments = !con(matrices, (ins Optional<I1>:$accumulates));
  let assemblyFormat = [{
    $a `,` $b `,` $c (`if` $accumulates^)? attr-dict
    `:` type($a) `,` type($b) `->` type($result)
  }];
}

def Kernel_DotWaitOp : Kernel_Op<"dot_wait", [
    AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "Retires all but the latest `pending` products (scheduled IR)";
  let description = [{
    The result is the operand. It may be read if the `kernel.async_dot` that made
    it has been retired.
  }];
  let arguments = (ins Kernel_Tile:$accumulator,
                       ConfinedAttr<I32Attr, [IntNonNegative,
                                              IntMaxValue<7>]>:$pending);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $accumulator `pending` $pending attr-dict `:` type($result)
  }];
}
