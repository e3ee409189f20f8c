// Indices that loops bound or carry.
// RUN: kernel-opt %s --kernel-check -o /dev/null

func.func private @touch(%x: memref<?xi32>, %i: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  kernel.store %p, %i : !kernel.ptr<i32, global>
  return
}

kernel.func @grid_stride(%x: memref<?xi32>) {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %m = arith.addi %n, %n : i32
  %block = kernel.program_id x
  %blocks = kernel.num_programs x
  // MISS[out-of-bounds]: %n => %m
  scf.for %i = %block to %n step %blocks : i32 {
    func.call @touch(%x, %i) : (memref<?xi32>, i32) -> ()
  }
  kernel.return
}

kernel.func @backwards(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  // MISS[out-of-bounds]: %c1 => %c0
  %last = arith.subi %n, %c1 : i32
  scf.for %k = %c0 to %n step %c1 : i32 {
    %i = arith.subi %last, %k : i32
    func.call @touch(%x, %i) : (memref<?xi32>, i32) -> ()
  }
  kernel.return
}

kernel.func @pointers_advance_with_the_counter(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : i32
  %c128 = arith.constant 128 : i32
  %c129 = arith.constant 129 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %lane = kernel.iota : tensor<128xi32>
  %start = kernel.global_ptr %x[%lane] : memref<?xi32>[tensor<128xi32>]
  scf.for %k = %c0 to %n step %c128 iter_args(%p = %start) -> tensor<128x!kernel.ptr<i32, global>> : i32 {
    // MISS[out-of-bounds]: %k => %c0
    %left = arith.subi %n, %k : i32
    %lefts = kernel.splat %left : tensor<128xi32>
    %live = arith.cmpi slt, %lane, %lefts : tensor<128xi32>
    kernel.store %p, %lane mask %live : tensor<128x!kernel.ptr<i32, global>>
    // MISS[out-of-bounds]: %c128 => %c129
    %next = kernel.addptr %p, %c128 : tensor<128x!kernel.ptr<i32, global>>, i32
    scf.yield %next : tensor<128x!kernel.ptr<i32, global>>
  }
  kernel.return
}

kernel.func @a_pointer_advances_in_a_while(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  // MISS[out-of-bounds]: %c0 => %c1
  %start = kernel.global_ptr %x[%c0] : memref<?xi32>[i32]
  scf.while (%k = %c0, %p = %start) : (i32, !kernel.ptr<i32, global>) -> (i32, !kernel.ptr<i32, global>) {
    // MISS[out-of-bounds]: slt => sle
    %more = arith.cmpi slt, %k, %n : i32
    scf.condition(%more) %k, %p : i32, !kernel.ptr<i32, global>
  } do {
  ^bb0(%k: i32, %p: !kernel.ptr<i32, global>):
    kernel.store %p, %k : !kernel.ptr<i32, global>
    %later = arith.addi %k, %c1 : i32
    // MISS[out-of-bounds]: %c1 => %c2
    %next = kernel.addptr %p, %c1 : !kernel.ptr<i32, global>, i32
    scf.yield %later, %next : i32, !kernel.ptr<i32, global>
  }
  kernel.return
}

kernel.func @binary_search(%x: memref<?xi32>, %key: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  scf.while (%low = %c0, %high = %n) : (i32, i32) -> (i32, i32) {
    // MISS[out-of-bounds]: slt => sle
    %more = arith.cmpi slt, %low, %high : i32
    scf.condition(%more) %low, %high : i32, i32
  } do {
  ^bb0(%low: i32, %high: i32):
    %sum = arith.addi %low, %high : i32
    %middle = arith.shrui %sum, %c1 : i32
    // MISS[out-of-bounds]: %middle => %high
    %p = kernel.global_ptr %x[%middle] : memref<?xi32>[i32]
    %probe = kernel.load %p : !kernel.ptr<i32, global>
    %below = arith.cmpi slt, %probe, %key : i32
    %above = arith.addi %middle, %c1 : i32
    %from = arith.select %below, %above, %low : i32
    // MISS[out-of-bounds]: %middle => %key
    %to = arith.select %below, %high, %middle : i32
    scf.yield %from, %to : i32, i32
  }
  kernel.return
}

kernel.func @ring_slot_of_the_counter(%ring: memref<?xi32>, %trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = kernel.dim %ring, 0 : memref<?xi32> -> i32
  // MISS[out-of-bounds]: sgt => sge
  %some = arith.cmpi sgt, %n, %c0 : i32
  kernel.require %some, "the ring is not empty"
  scf.for %k = %c0 to %trips step %c1 : i32 {
    %slot = arith.remsi %k, %n : i32
    func.call @touch(%ring, %slot) : (memref<?xi32>, i32) -> ()
  }
  kernel.return
}

kernel.func @ring_slot_that_is_carried(%ring: memref<3xi32>, %trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c4 = arith.constant 4 : i32
  scf.for %k = %c0 to %trips step %c1 iter_args(%slot = %c0) -> i32 : i32 {
    %p = kernel.global_ptr %ring[%slot] : memref<3xi32>[i32]
    kernel.store %p, %k : !kernel.ptr<i32, global>
    %later = arith.addi %slot, %c1 : i32
    // MISS[out-of-bounds]: %c3 => %c4
    %wraps = arith.cmpi eq, %later, %c3 : i32
    %next = arith.select %wraps, %c0, %later : i32
    scf.yield %next : i32
  }
  kernel.return
}

kernel.func @double_buffer_toggle(%pair: memref<2xi32>, %trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %k = %c0 to %trips step %c1 iter_args(%side = %c0) -> i32 : i32 {
    %p = kernel.global_ptr %pair[%side] : memref<2xi32>[i32]
    kernel.store %p, %k : !kernel.ptr<i32, global>
    // MISS[out-of-bounds]: xori => addi
    %other = arith.xori %side, %c1 : i32
    scf.yield %other : i32
  }
  kernel.return
}

kernel.func @halving_stride(%x: memref<128xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %c128 = arith.constant 128 : i32
  // MISS[out-of-bounds]: %c64 => %c128
  scf.while (%stride = %c64) : (i32) -> i32 {
    %more = arith.cmpi sgt, %stride, %c0 : i32
    scf.condition(%more) %stride : i32
  } do {
  ^bb0(%stride: i32):
    %p = kernel.global_ptr %x[%stride] : memref<128xi32>[i32]
    kernel.store %p, %stride : !kernel.ptr<i32, global>
    // MISS[out-of-bounds]: shrsi => shli
    %half = arith.shrsi %stride, %c1 : i32
    scf.yield %half : i32
  }
  kernel.return
}

kernel.func @a_count_stays_behind_its_counter(%x: memref<?xi32>, %out: memref<?xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %room = kernel.dim %out, 0 : memref<?xi32> -> i32
  %fits = arith.cmpi sle, %n, %room : i32
  kernel.require %fits, "there is room for every element"
  scf.for %k = %c0 to %n step %c1 iter_args(%count = %c0) -> i32 : i32 {
    %p = kernel.global_ptr %x[%k] : memref<?xi32>[i32]
    %value = kernel.load %p : !kernel.ptr<i32, global>
    func.call @touch(%out, %count) : (memref<?xi32>, i32) -> ()
    // MISS[out-of-bounds]: %c1 => %c2
    %keep = arith.andi %value, %c1 : i32
    %next = arith.addi %count, %keep : i32
    scf.yield %next : i32
  }
  kernel.return
}

// Each pointer is in bounds only in its own buffer.
kernel.func @buffers_of_two_sizes_take_turns(%small: memref<4xi32>, %large: memref<400xi32>,
                                             %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %far = arith.constant 399 : i32
  %a = kernel.global_ptr %small[%one] : memref<4xi32>[i32]
  %b = kernel.global_ptr %large[%far] : memref<400xi32>[i32]
  %last:2 = scf.for %k = %zero to %n step %one iter_args(%p = %a, %q = %b)
      -> (!kernel.ptr<i32, global>, !kernel.ptr<i32, global>) : i32 {
    kernel.store %p, %k : !kernel.ptr<i32, global>
    scf.yield %q, %p : !kernel.ptr<i32, global>, !kernel.ptr<i32, global>
  }
  kernel.store %last#1, %n : !kernel.ptr<i32, global>
  kernel.return
}
