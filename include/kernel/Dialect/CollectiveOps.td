//===- CollectiveOps.td - Reductions and scans ----------------------------===//

class Kernel_CollectiveOp<string mnemonic>
    : Kernel_Op<mnemonic, [Pure, SingleBlock]> {
  dag operandsAndAxis = (ins Variadic<Kernel_Tile>:$inputs,
                             OptionalAttr<Kernel_CombineKind>:$kind,
                             I64Attr:$axis);
  let results = (outs Variadic<Kernel_Data>:$results);
  let regions = (region MaxSizedRegion<1>:$combiner);
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
}

def Kernel_ReduceOp : Kernel_CollectiveOp<"reduce"> {
  let summary = "Combines the elements along one axis";
  let description = [{
    The axis disappears; a tile of rank 1 gives a scalar. `max` and `min` are
    signed for integers and propagate NaN for floats; `maxnum` and `minnum`
    ignore NaN. Integer `add` and `mul` wrap.

    In place of a kind, a region may combine several tiles of one shape. It takes
    the left elements, then the right, and holds only scalar arithmetic. It
    should be associative and commutative, since the order is not specified.
    Whatever it does, every thread sees the same bits of the result.

    ```mlir
    %sums = kernel.reduce add %tile axis 1 : tensor<8x16xf32> -> tensor<8xf32>
    %least, %where = kernel.reduce %lane, %lane axis 0
        : tensor<128xi32>, tensor<128xi32> -> i32, i32 {
    ^bb0(%a: i32, %i: i32, %b: i32, %j: i32):
      %first = arith.cmpi slt, %a, %b : i32
      %value = arith.select %first, %a, %b : i32
      %index = arith.select %first, %i, %j : i32
      kernel.yield %value, %index : i32, i32
    }
    ```
  }];
  let arguments = operandsAndAxis;
}

def Kernel_ScanOp : Kernel_CollectiveOp<"scan"> {
  let summary = "Combines each element with those before it along one axis";
  let description = [{
    Kinds and regions are as for `kernel.reduce`, but a region need only be
    associative: its left operands come earlier in the scan. `{reverse}` scans
    from the last element. `{exclusive}` leaves each element's own value out, so
    the first result is the identity; it needs a kind.

    ```mlir
    %starts = kernel.scan add %lane axis 0 {exclusive} : tensor<128xi32>
    ```
  }];
  let arguments = !con(operandsAndAxis,
                       (ins UnitAttr:$exclusive, UnitAttr:$reverse));
}

def Kernel_YieldOp : Kernel_Op<"yield", [
    Pure, Terminator, ParentOneOf<["ReduceOp", "ScanOp"]>]> {
  let summary = "Gives the results of a combiner";
  let description = "There is one operand for each tile being combined.";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}
