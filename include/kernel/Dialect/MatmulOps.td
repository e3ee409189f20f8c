//===- MatmulOps.td - Matmuls that become one `kernel.dot` or several -----===//

include "kernel/Dialect/MatmulEnums.td"

def Kernel_MatmulOp : Kernel_Op<"matmul", [Pure, AllTypesMatch<["c", "result"]>]> {
  let summary = "A `kernel.dot` of each pair in two batches, at a chosen precision";
  let description = [{
    The last two dimensions are M x K, K x N and M x N. Any others are the batch,
    which is alike in all three and is computed one matrix after another. Element
    types are as for `kernel.dot`. Where that sums in `f32`, `c` may be `f16`, to
    which the sum is then rounded once.

    `precision` is about `f32` operands, and is ignored for others. `ieee` is the
    default. `tf32x3`, `bf16x3` and `bf16x6` split each operand into a sum of
    narrower floats, and add the largest three or six products of those.

    Tensor cores sum the products of 8-bit floats in less than `f32`.
    `imprecise_k` is the most of K over which they may: if it is less than K the
    operands are widened, and otherwise `c` is added afterwards.

    ```mlir
    %halves = kernel.reshape %tile : tensor<8x16xf32> -> tensor<2x8x8xf32>
    %squares = kernel.matmul %halves, %halves, %halves precision bf16x3
        : tensor<2x8x8xf32>, tensor<2x8x8xf32> -> tensor<2x8x8xf32>
    ```
  }];
  let arguments = (ins Kernel_Tile:$a, Kernel_Tile:$b, Kernel_Tile:$c,
                       DefaultValuedAttr<Kernel_Precision,
                                         "Precision::IEEE">:$precision,
                       OptionalAttr<I64Attr>:$imprecise_k);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`precision` $precision^)? attr-dict
    `:` type($a) `,` type($b) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_ScaledMatmulOp : Kernel_Op<"scaled_matmul", [
    Pure, AttrSizedOperandSegments, AllTypesMatch<["c", "result"]>]> {
  let summary = "A `kernel.matmul` whose operands have a scale for each group along K";
  let description = [{
    An operand is of `f16`, `bf16` or 8-bit floats, or of `i8`s that hold two E2M1
    numbers each, the first in the low bits. Those pairs lie along K, or along M
    with `{a_packs_m}` and along N with `{b_packs_n}`. `c` is `f32`.

    `a_scale` is M x G and `b_scale` is N x G, for G equal groups. A scale is an
    `f8E4M3FN`, or an `i8` in E8M0: `e` stands for 2^(e - 127), and 255 for NaN.

    Operands and scales are converted to `f16` if either operand is `f16`, and
    otherwise to `bf16`, and are multiplied in that type.

    ```mlir
    %pairs = arith.constant dense<0x21> : tensor<16x16xi8>
    %scales = arith.constant dense<127> : tensor<16x1xi8>
    %weights = arith.constant dense<1.0> : tensor<32x8xbf16>
    %zero = arith.constant dense<0.0> : tensor<16x8xf32>
    %sums = kernel.scaled_matmul %pairs scale %scales : tensor<16x1xi8>, %weights, %zero
        : tensor<16x16xi8>, tensor<32x8xbf16> -> tensor<16x8xf32>
    ```
  }];
  let arguments = (ins Kernel_Tile:$a, Kernel_Tile:$b, Kernel_Tile:$c,
                       Optional<Kernel_Tile>:$a_scale,
                       Optional<Kernel_Tile>:$b_scale,
                       UnitAttr:$a_packs_m, UnitAttr:$b_packs_n);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $a (`scale` $a_scale^ `:` type($a_scale))? `,`
    $b (`scale` $b_scale^ `:` type($b_scale))? `,` $c attr-dict
    `:` type($a) `,` type($b) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The axis along which `a` (0) or `b` (1) holds pairs, if it does.
    std::optional<unsigned> getPackedAxis(unsigned operand);
    /// Its shape once those are taken apart.
    SmallVector<int64_t> getUnpackedShape(unsigned operand);
  }];
}
