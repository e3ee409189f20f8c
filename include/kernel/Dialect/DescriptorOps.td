//===- DescriptorOps.td - Whole boxes of a global buffer ------------------===//

def Kernel_DescriptorLoadOp : Kernel_Op<"descriptor_load",
                                        [Kernel_Effects<[Reads<"Buffer">]>]> {
  let summary = "Reads the box of a buffer that begins at `origin`";
  let description = [{
    The buffer, often a view, is the descriptor: it gives the extents and the
    strides. The box has the result's shape. It is clipped, so elements outside
    the buffer are zero and nothing needs a proof. An extent may be 0, and that
    each is at most 2^31 - 1 is checked.

    TMA does the work where it can, and a masked load elsewhere.

    ```mlir
    %box = kernel.descriptor_load %matrix[%n, %n]
        : memref<?x?xf32> -> tensor<8x16xf32>
    ```
  }];
  let arguments = (ins AnyMemRef:$buffer, Variadic<I32>:$origin);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $buffer `[` $origin `]` attr-dict `:` type($buffer) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_DescriptorStoreOp : Kernel_Op<"descriptor_store",
                                         [Kernel_Effects<[Writes<"Buffer">]>]> {
  let summary = "Writes the box of a buffer that begins at `origin`";
  let description = [{
    As for `kernel.descriptor_load`, elements outside the buffer are skipped.
    That each coordinate of the origin is from 0 to 2^31 - 2^20 is proved, or else
    checked on the device, where a failure ends the block. `cache` and `{unordered}`
    are as for `kernel.store`.

    ```mlir
    kernel.descriptor_store %matrix[%n, %n], %tile
        : memref<?x?xf32>, tensor<8x16xf32>
    ```
  }];
  let arguments = (ins AnyMemRef:$buffer, Variadic<I32>:$origin,
                       Kernel_Tile:$value,
                       DefaultValuedAttr<Kernel_CacheHint, "CacheHint::Normal">:$cache,
                       UnitAttr:$unordered);
  let assemblyFormat = [{
    $buffer `[` $origin `]` `,` $value (`cache` $cache^)? attr-dict
    `:` type($buffer) `,` type($value)
  }];
  let hasVerifier = 1;
}
