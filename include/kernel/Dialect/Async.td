//===- Async.td - Asynchronous copies, which only the compiler writes -----===//
//
// A ring is a queue of tiles on their way into shared memory. It is two
// buffers: `ring` holds one mbarrier for each slot, and `slots` the tiles. Each
// fill takes the next slot, and each wait the oldest fill, so no op names a
// slot by number and the re-check only has to count:
//
//   kernel.ring_init %ring
//   kernel.fill ...                      as many as are to be ahead
//   scf.for {
//     kernel.ring_wait ...
//     %tile = kernel.slot ...            read it
//     kernel.barrier                     every thread has finished with it
//     kernel.fill ... if %later_trip_runs
//   }
//   kernel.ring_wait ... {all}
//
//===----------------------------------------------------------------------===//

def Kernel_TensorMapOp : Kernel_Op<"tensor_map"> {
  let summary = "What the copy engine is told of a buffer (scheduled IR)";
  let description = [{
    Copies move a `tile`, cut into boxes of shape `box`, each swizzled in lines
    of `swizzle` bytes unless that is 0. The launcher builds the map and passes
    it by value. With `{on_device}`, one thread builds it in the launch's
    workspace, in 128 bytes that belong to this op and this block.
  }];
  let arguments = (ins AnyMemRef:$buffer, DenseI64ArrayAttr:$tile,
                       DenseI64ArrayAttr:$box, I64Attr:$swizzle,
                       UnitAttr:$on_device);
  let results = (outs Kernel_TensorMapType:$result);
  let assemblyFormat = [{
    $buffer `tile` $tile `box` $box `swizzle` $swizzle attr-dict
    `:` type($buffer)
  }];
  let hasVerifier = 1;
}

def Kernel_RingInitOp : Kernel_Op<"ring_init", [HasParent<"FuncOp">]> {
  let summary = "Makes a buffer of `i64` the mbarriers of a ring (scheduled IR)";
  let description = [{
    They last until the kernel ends. The ring takes `kernel.async_load`s if
    `{per_thread}`, and else `kernel.fill`s.
  }];
  let arguments = (ins Kernel_SharedType:$ring, UnitAttr:$per_thread);
  let assemblyFormat = "$ring attr-dict `:` qualified(type($ring))";
  let hasVerifier = 1;
}

def Kernel_FillOp : Kernel_Op<"fill"> {
  let summary = "Has the copy engine fill a ring's next slot (scheduled IR)";
  let description = [{
    Where `runs` is false nothing is copied, but the slot takes its turn.
  }];
  let arguments = (ins Kernel_SharedType:$ring, Kernel_SharedType:$slots,
                       Kernel_TensorMapType:$map, I1:$runs,
                       Variadic<I32>:$origin);
  let assemblyFormat = [{
    $ring `,` $slots `from` $map `[` $origin `]` `if` $runs attr-dict
    `:` qualified(type($ring)) `,` qualified(type($slots))
  }];
  let hasVerifier = 1;
}

def Kernel_AsyncLoadOp : Kernel_AccessOp<"async_load",
                                         [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Has each thread fill its part of the next slot (scheduled IR)";
  let description = [{
    `positions` is a linear map from an element's number to its place in the
    slot. Disabled elements become zero. A vector has 4, 8 or 16 bytes, and its
    mask is uniform.
  }];
  let arguments = !con(
      (ins Kernel_Pointers:$pointer, Kernel_SharedType:$ring,
           Kernel_SharedType:$slots, Optional<Kernel_Booleans>:$mask,
           DenseI32ArrayAttr:$positions),
      accessAttributes);
  let assemblyFormat = [{
    $ring `,` $slots `from` $pointer (`mask` $mask^)?
    (`mask_shape` $mask_shape^)? attr-dict
    `:` qualified(type($ring)) `,` qualified(type($slots)) `,` type($pointer)
  }];
}

def Kernel_RingWaitOp : Kernel_Op<"ring_wait"> {
  let summary = "Waits for a ring's oldest fill, or for `all` (scheduled IR)";
  let description = "Every thread waits, so no barrier need follow.";
  let arguments = (ins Kernel_SharedType:$ring, Kernel_SharedType:$slots,
                       UnitAttr:$all);
  let assemblyFormat = [{
    $ring `,` $slots attr-dict
    `:` qualified(type($ring)) `,` qualified(type($slots))
  }];
  let hasVerifier = 1;
}

def Kernel_SlotOp : Kernel_Op<"slot"> {
  let summary = "The slot that was last waited for, as a buffer (scheduled IR)";
  let description = "It may only be read, and only until the ring's next wait.";
  let arguments = (ins Kernel_SharedType:$ring, Kernel_SharedType:$slots);
  let results = (outs Kernel_SharedType:$result);
  let assemblyFormat = [{
    $ring `,` $slots attr-dict
    `:` qualified(type($ring)) `,` qualified(type($slots))
    `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Kernel_BulkStoreOp : Kernel_Op<"bulk_store"> {
  let summary = "Has the copy engine store a shared buffer (scheduled IR)";
  let description = "It goes on until a `kernel.store_wait`.";
  let arguments = (ins Kernel_SharedType:$source, Kernel_TensorMapType:$map,
                       Variadic<I32>:$origin,
                       DefaultValuedAttr<Kernel_CacheHint, "CacheHint::Normal">:$cache,
                       UnitAttr:$unordered);
  let assemblyFormat = [{
    $source `to` $map `[` $origin `]` (`cache` $cache^)? attr-dict
    `:` qualified(type($source))
  }];
  let hasVerifier = 1;
}

def Kernel_StoreWaitOp : Kernel_Op<"store_wait"> {
  let summary = "Waits for every bulk store (scheduled IR)";
  let description = [{
    With `{reads}`, only until they have read shared memory. Just the thread that
    issues them waits; the others learn of it at a barrier.
  }];
  let arguments = (ins UnitAttr:$reads);
  let assemblyFormat = "attr-dict";
}

def Kernel_ProxyFenceOp : Kernel_Op<"proxy_fence"> {
  let summary = "Orders shared accesses before the hardware's own (scheduled IR)";
  let description = [{
    The copy engine and the tensor cores reach shared memory by another path than
    threads do, which a barrier alone does not order.
  }];
  let assemblyFormat = "attr-dict";
}
