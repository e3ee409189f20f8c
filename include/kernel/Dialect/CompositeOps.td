//===- CompositeOps.td - Ops that normalization writes in terms of others -===//
//
// They hold the rules that every front end would otherwise repeat. Only front
// ends and normalization see them, so they are generated apart from the rest.
// What stays is `kernel.address` of a buffer, `kernel.intrinsic` and
// `kernel.special_register`.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_COMPOSITE_OPS_TD
#define KERNEL_COMPOSITE_OPS_TD

include "kernel/Dialect/KernelBase.td"

def Kernel_CastPtrOp : Kernel_Op<"cast_ptr", [Pure, SameOperandsAndResultShape]> {
  let summary = "Pointers to the same bytes, as another type";
  let description = [{
    The pointers must be into buffers of rank 1 and stride 1. Accesses through the
    result stay bounded by the same buffer, less any bytes at its end that make
    no whole element.

    That each pointer is aligned for a wider type is proved, or else checked on
    the device, where a failure ends the block. For an argument, the launcher also
    checks that its first element is.

    ```mlir
    %narrow = kernel.cast_ptr %pointers : tensor<128x!kernel.ptr<i32, global>>
        -> tensor<128x!kernel.ptr<i8, global>>
    ```
  }];
  let arguments = (ins Kernel_Pointers:$source);
  let results = (outs Kernel_Pointers:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Kernel_AddressOp : Kernel_Op<"address", [Pure,
    TypesMatchWith<"there is one i64 for each pointer", "source", "result",
        "::mlir::kernel::getLike($_self, "
        "::mlir::IntegerType::get($_self.getContext(), 64))">]> {
  let summary = "The address of a global buffer, or of pointers into a flat one";
  let description = [{
    Proofs know only how the addresses within one buffer differ. No op turns a
    number back into a pointer: add a difference of addresses to a pointer to
    bytes instead.

    ```mlir
    %where = kernel.address %pointers : tensor<128x!kernel.ptr<i32, global>>
    ```
  }];
  let arguments = (ins AnyTypeOf<[Kernel_Pointers, AnyMemRef]>:$source);
  let results = (outs Kernel_Indices:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
}

def Kernel_ViewAtOp : Kernel_Op<"view_at", [Pure, AttrSizedOperandSegments]> {
  let summary = "A `kernel.view` that begins where a pointer points";
  let description = [{
    The pointer must be into just one buffer, of rank 1 and stride 1. Everything
    else is as for `kernel.view`. A view at a constant offset also keeps what that
    leaves of its buffer's alignment.

    ```mlir
    %row = kernel.global_ptr %bytes[%n] : memref<?xi8>[i32]
    %rest = kernel.view_at %row extents [%n : i32]
        : !kernel.ptr<i8, global> -> memref<?x64xi8>
    ```
  }];
  let arguments = (ins Kernel_PointerType:$source,
                       Variadic<Kernel_Extent>:$extents,
                       Variadic<Kernel_Extent>:$strides,
                       OptionalAttr<StrAttr>:$label,
                       OptionalAttr<I64Attr>:$align);
  let results = (outs Kernel_Buffer:$result);
  let assemblyFormat = [{
    $source (`extents` ` ` `[` $extents^ `:` type($extents) `]`)?
    (`strides` ` ` `[` $strides^ `:` type($strides) `]`)?
    attr-dict `:` qualified(type($source)) `->` type($result)
  }];
}

def Kernel_ConcatOp : Kernel_Op<"concat", [Pure,
                                           SameOperandsAndResultElementType]> {
  let summary = "One tile and then another, along an axis";
  let description = [{
    Tiles of numbers may differ in their extent along the axis. Both types are
    then written.

    ```mlir
    %both = kernel.concat %tile, %tile axis 0
        : tensor<8x16xf32> -> tensor<16x16xf32>
    %three = kernel.concat %both, %tile axis 0
        : tensor<16x16xf32>, tensor<8x16xf32> -> tensor<24x16xf32>
    ```
  }];
  let arguments = (ins Kernel_Tile:$first, Kernel_Tile:$second, I64Attr:$axis);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $first `,` $second `axis` $axis attr-dict
    `:` custom<BothTypes>(type($first), type($second)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_ExtractOp : Kernel_Op<"extract", [Pure,
                                             SameOperandsAndResultElementType]> {
  let summary = "The elements at evenly spaced positions along an axis";
  let description = [{
    Position `i` of the result is position `start + i * step` of the source, and
    the result's type says how many there are. `step` is 1 by default, and may be
    negative. Every bit is kept, of a NaN too.

    ```mlir
    %middle = kernel.extract %tile axis 1 from 2
        : tensor<8x16xf32> -> tensor<8x12xf32>
    %upside_down = kernel.extract %tile axis 0 from 7 {step = -1}
        : tensor<8x16xf32> -> tensor<8x16xf32>
    ```
  }];
  let arguments = (ins Kernel_Tile:$source, I64Attr:$axis, I64Attr:$start,
                       DefaultValuedOptionalAttr<I64Attr, "1">:$step);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $source `axis` $axis `from` $start attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_SliceOp : Kernel_Op<"slice", [Pure,
                                         SameOperandsAndResultElementType]> {
  let summary = "The elements at one position along an axis";
  let description = [{
    The axis disappears; a tile of rank 1 gives a scalar. Every bit is kept, of a
    NaN too.

    ```mlir
    %third = kernel.slice %tile axis 0 at 2 : tensor<8x16xf32> -> tensor<16xf32>
    ```
  }];
  let arguments = (ins Kernel_Tile:$source, I64Attr:$axis, I64Attr:$position);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $source `axis` $axis `at` $position attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_GatherOp : Kernel_Op<"gather", [Pure,
    AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Picks a tile's elements along an axis, by a tile of indices";
  let description = [{
    The indices and the result have one shape, which is the source's except along
    the axis. The tile goes through shared memory. Bounds and `{guarded}` are as for
    a `kernel.load` from there.

    ```mlir
    %picked = kernel.gather %lane[%lane] axis 0
        : tensor<128xi32>, tensor<128xi32> -> tensor<128xi32>
    ```
  }];
  let arguments = (ins Kernel_Tile:$source, Kernel_Indices:$indices,
                       I64Attr:$axis, UnitAttr:$guarded);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $source `[` $indices `]` `axis` $axis attr-dict
    `:` type($source) `,` type($indices) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_HistogramOp : Kernel_Op<"histogram", [Pure,
    OptionalTypesMatchWith<"the mask has the source's shape", "source", "mask",
                           "::mlir::kernel::getBooleansLike($_self)">]> {
  let summary = "Counts the enabled elements that equal each bin's number";
  let description = [{
    An element that is negative, or past the last bin, is not counted.

    ```mlir
    %counts = kernel.histogram %lane mask %live : tensor<128xi32> -> tensor<16xi32>
    ```
  }];
  let arguments = (ins Kernel_Indices:$source, Optional<Kernel_Booleans>:$mask);
  let results = (outs Kernel_Tile:$result);
  let assemblyFormat = [{
    $source (`mask` $mask^)? attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_DescriptorAtomicOp : Kernel_Op<"descriptor_atomic",
                                          [Kernel_Effects<[Updates<"Buffer">]>]> {
  let summary = "Updates the box of a buffer that begins at `origin`, atomically";
  let description = [{
    It is a relaxed `kernel.atomic`, of any kind but `cas`, on each element of the
    box that is inside the buffer. The origin may be anywhere.

    ```mlir
    kernel.descriptor_atomic add %matrix[%n, %n], %tile
        : memref<?x?xf32>, tensor<8x16xf32>
    ```
  }];
  let arguments = (ins Kernel_AtomicKind:$kind, AnyMemRef:$buffer,
                       Variadic<I32>:$origin, Kernel_Tile:$value);
  let assemblyFormat = [{
    $kind $buffer `[` $origin `]` `,` $value attr-dict
    `:` type($buffer) `,` type($value)
  }];
  let hasVerifier = 1;
}

include "kernel/Dialect/MatmulOps.td"
include "kernel/Dialect/IntrinsicOps.td"

#endif // KERNEL_COMPOSITE_OPS_TD
