//===- TileOps.td - Making tiles and changing their shape -----------------===//

def Kernel_IotaOp : Kernel_Op<"iota", [Pure]> {
  let summary = "A tile of each element's own row-major number";
  let description = [{
    ```mlir
    %i = kernel.iota : tensor<128xi32>
    ```
  }];
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Kernel_SplatOp : Kernel_Op<"splat", [Pure,
    TypesMatchWith<"the operand is an element of the result", "result",
                   "source", "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "A tile whose every element is one scalar or pointer";
  let description = [{
    ```mlir
    %ns = kernel.splat %n : tensor<128xi32>
    ```
  }];
  let arguments = (ins AnyType:$source);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
  let hasFolder = 1;
}

class Kernel_RearrangeOp<string mnemonic>
    : Kernel_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = (ins Kernel_Tile:$source);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Kernel_ReshapeOp : Kernel_RearrangeOp<"reshape"> {
  let summary = "The same elements in the same row-major order, in a new shape";
  let description = [{
    It never moves data.

    ```mlir
    %r = kernel.reshape %lane : tensor<128xi32> -> tensor<8x16xi32>
    ```
  }];
}

def Kernel_BroadcastOp : Kernel_RearrangeOp<"broadcast"> {
  let summary = "Repeats a tile along its dimensions of extent 1";
  let description = [{
    The rank stays the same, and so does every extent that is not 1.

    ```mlir
    %column = kernel.reshape %lane : tensor<128xi32> -> tensor<128x1xi32>
    %b = kernel.broadcast %column : tensor<128x1xi32> -> tensor<128x4xi32>
    ```
  }];
}

def Kernel_TransposeOp : Kernel_RearrangeOp<"transpose"> {
  let summary = "Permutes a tile's dimensions";
  let description = [{
    Dimension `d` of the result is dimension `permutation[d]` of the source.

    ```mlir
    %t = kernel.transpose %tile [1, 0] : tensor<8x16xf32> -> tensor<16x8xf32>
    ```
  }];
  let arguments = (ins Kernel_Tile:$source, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = [{
    $source $permutation attr-dict `:` type($source) `->` type($result)
  }];
}
