//===- DotOps.td - Matmuls ------------------------------------------------===//

def Kernel_DotOp : Kernel_Op<"dot", [Pure, AllTypesMatch<["c", "result"]>]> {
  let summary = "The matmul `a @ b + c`";
  let description = [{
    `a` is M x K, or K x M with `{transpose_a}`; `b` is K x N, or N x K with
    `{transpose_b}`; `c` and the result are M x N. Any extents will do.

    | `a` and `b` | `c` |
    |---|---|
    | both `f16`, both `bf16`, both `f32`, or any two 8-bit floats | `f32` |
    | `i8`, signed | `i32`, which wraps |
    | `f64` | `f64` |

    `f32` and `f64` matmuls are fused multiply-adds in the order of K. With
    `{tf32}`, the low 13 bits of each `f32` operand are ignored instead. In every
    other float matmul the order and the rounding of the sum are the hardware's.

    ```mlir
    %zero = arith.constant dense<0.0> : tensor<8x8xf32>
    %gram = kernel.dot %tile, %tile, %zero {transpose_b}
        : tensor<8x16xf32>, tensor<8x16xf32> -> tensor<8x8xf32>
    ```
  }];
  let arguments = (ins Kernel_Tile:$a, Kernel_Tile:$b, Kernel_Tile:$c,
                       UnitAttr:$transpose_a, UnitAttr:$transpose_b,
                       UnitAttr:$tf32);
  let results = (outs Kernel_Tile:$result);
  let hasVerifier = 1;
  let assemblyFormat = [{
    $a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `->` type($result)
  }];
}
