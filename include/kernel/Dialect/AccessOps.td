//===- AccessOps.td - Loads, stores, atomics and barriers -----------------===//

class Kernel_Pointee<string name>
    : OptionalTypesMatchWith<"'" # name # "' is what the pointers point to",
          "pointer", name, "::mlir::kernel::getPointeeLike($_self)">;

class Kernel_AccessOp<string mnemonic, string version1, list<Trait> traits>
    : Kernel_Op<mnemonic, traits # [Kernel_AccessTraits,
                                    Kernel_NamedProperties<version1>]> {
  dag accessAttributes = (ins UnitAttr:$guarded, OptionalAttr<I64Attr>:$vector);
  let useCustomPropertiesEncoding = 1;
  let hasVerifier = 1;
}

def Kernel_LoadOp : Kernel_AccessOp<"load",
    "cache guarded is_volatile -mask_shape vector -vector_bits segments:3", [
    AttrSizedOperandSegments, Kernel_Pointee<"other">, Kernel_Pointee<"result">,
    Kernel_Effects<[Reads<"Pointer">], /*pinned=*/"getIsVolatile()">]> {
  let summary = "Reads the elements that the mask enables";
  let description = [{
    The others are `other`, or zero. For every enabled element, each index must
    be provably inside its own dimension. With `{guarded}`, an index that is not
    is checked on the device; an element that fails is reported and skipped.

    `{vector = N}` demands N elements per instruction. `{is_volatile}` reads memory
    anew each time, by one thread for each element; a load on which a `while` may
    wait is made so. `cache` is only a hint.

    ```mlir
    %x = kernel.load %pointers mask %live other %lane cache streaming
        : tensor<128x!kernel.ptr<i32, global>>
    ```
  }];
  let arguments = !con(
      (ins Kernel_Pointers:$pointer, Optional<Kernel_Booleans>:$mask,
           Optional<Kernel_Data>:$other,
           DefaultValuedAttr<Kernel_CacheHint, "CacheHint::Normal">:$cache,
           UnitAttr:$is_volatile),
      accessAttributes);
  let results = (outs Kernel_Data:$result);
  let builders = [OpBuilder<(ins "Value":$pointer, CArg<"Value", "{}">:$mask,
                                 CArg<"Value", "{}">:$other)>];
  let assemblyFormat = [{
    $pointer (`mask` $mask^)? (`other` $other^)? (`cache` $cache^)? attr-dict `:` type($pointer)
  }];
}

def Kernel_StoreOp : Kernel_AccessOp<"store",
    "cache guarded -mask_shape unordered vector -vector_bits zero_fill", [
    Kernel_Pointee<"value">, Kernel_Effects<[Writes<"Pointer">]>]> {
  let summary = "Writes the elements that the mask enables";
  let description = [{
    Bounds, `guarded`, `vector` and `cache` are as for `kernel.load`. Where the
    pointers name one address twice, one of the values wins whole.

    `{unordered}` stores may interleave with each other, so no barrier separates
    them. `{zero_fill}` marks the compiler's clearing of a shared buffer.

    ```mlir
    kernel.store %pointers, %lane mask %live
        : tensor<128x!kernel.ptr<i32, global>>
    ```
  }];
  let arguments = !con(
      (ins Kernel_Pointers:$pointer, Kernel_Data:$value,
           Optional<Kernel_Booleans>:$mask,
           DefaultValuedAttr<Kernel_CacheHint, "CacheHint::Normal">:$cache,
           UnitAttr:$unordered, UnitAttr:$zero_fill),
      accessAttributes);
  let builders = [OpBuilder<(ins "Value":$pointer, "Value":$value,
                                 CArg<"Value", "{}">:$mask)>];
  let assemblyFormat = [{
    $pointer `,` $value (`mask` $mask^)? (`cache` $cache^)? attr-dict `:` type($pointer)
  }];
}

def Kernel_AtomicOp : Kernel_AccessOp<"atomic",
    "guarded !kind -mask_shape ordering scope vector -vector_bits segments:4", [
    AttrSizedOperandSegments, Kernel_Pointee<"value">,
    Kernel_Pointee<"expected">, Kernel_Pointee<"result">,
    Kernel_Effects<[Updates<"Pointer">],
                   /*pinned=*/"getOrdering() != Ordering::Relaxed">]> {
  let summary = "Updates each enabled element atomically, and gives the old one";
  let description = [{
    Elements apply in no particular order, each exactly once. A disabled element
    gives zero. `cas` writes where the bits equal `expected`.

    Every kind takes `i32` and `i64`. `add`, `max`, `min`, `exchange` and `cas`
    take `f32` and `f64`; `max` and `min` order floats as their sign and bits do,
    so -0 is below +0 and a NaN is beyond the infinity of its sign. `add`, `max`,
    `min` and `cas` take `f16` and `bf16`, the `add` of `bf16` from sm_90, and `cas`
    takes `i16`. The hardware may do those by a compare-and-swap of the aligned
    4-byte word around the element, which leaves the other two bytes as they are.
    Its `f32` `add` flushes subnormals in global memory.

    `ordering` is `relaxed` by default, and relaxed atomics of one kind may
    interleave. Any other ordering covers the whole block's accesses. `scope` is
    `device` by default.

    ```mlir
    %old = kernel.atomic add %pointers, %lane mask %live ordering release
        scope system : tensor<128x!kernel.ptr<i32, global>>
    %seen = kernel.atomic cas %pointers, %lane expected %old
        : tensor<128x!kernel.ptr<i32, global>>
    ```
  }];
  let arguments = !con(
      (ins Kernel_AtomicKind:$kind, Kernel_Pointers:$pointer,
           Kernel_Data:$value, Optional<Kernel_Data>:$expected,
           Optional<Kernel_Booleans>:$mask,
           DefaultValuedAttr<Kernel_Ordering, "Ordering::Relaxed">:$ordering,
           DefaultValuedAttr<Kernel_Scope, "Scope::Device">:$scope),
      accessAttributes);
  let results = (outs Kernel_Data:$result);
  let assemblyFormat = [{
    $kind $pointer `,` $value (`expected` $expected^)? (`mask` $mask^)?
    (`ordering` $ordering^)? (`scope` $scope^)? attr-dict `:` type($pointer)
  }];
}

def Kernel_BarrierOp : Kernel_Op<"barrier", [Kernel_Pinned<>]> {
  let summary = "Orders every earlier access of the block before every later one";
  let description = [{
    The compiler places the barriers that program order needs, and marks them
    `placed`. Write one only to order relaxed atomics or `unordered` stores among
    themselves. It is legal anywhere and never removed.

    `{cluster}` waits for all blocks of the cluster, and orders their accesses,
    global ones too. They must all reach it: the loops and branches around it
    depend only on what is alike in them.

    ```mlir
    kernel.barrier
    ```
  }];
  let arguments = (ins UnitAttr:$placed, UnitAttr:$cluster);
  let assemblyFormat = "attr-dict";
}

def Kernel_GridBarrierOp : Kernel_Op<"grid_barrier", [Kernel_Pinned<>]> {
  let summary = "Orders every earlier access of the grid before every later one";
  let description = [{
    Each block waits until all have reached a grid barrier. The launcher refuses
    a grid whose blocks the device cannot hold at once. A block that ends, by a
    fault or not, while others wait for it makes them end with `[assert]`.

    ```mlir
    kernel.grid_barrier
    ```
  }];
  let assemblyFormat = "attr-dict";
}
