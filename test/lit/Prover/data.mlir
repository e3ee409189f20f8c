// A value from memory is arbitrary until something bounds it.
// RUN: kernel-opt %s --kernel-check -o /dev/null

func.func private @read(%in: memref<128xi32>) -> tensor<128xi32> {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %in[%lane] : memref<128xi32>[tensor<128xi32>]
  %x = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  return %x : tensor<128xi32>
}

func.func private @write(%out: memref<128xi32>, %i: tensor<128xi32>) {
  %p = kernel.global_ptr %out[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %i : tensor<128x!kernel.ptr<i32, global>>
  return
}

kernel.func @clamp(%in: memref<128xi32>, %out: memref<128xi32>) {
  %t0 = arith.constant dense<0> : tensor<128xi32>
  %t127 = arith.constant dense<127> : tensor<128xi32>
  %t128 = arith.constant dense<128> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  // MISS[out-of-bounds]: maxsi => maxui
  %above = arith.maxsi %x, %t0 : tensor<128xi32>
  // MISS[out-of-bounds]: %t127 => %t128
  %i = arith.minsi %above, %t127 : tensor<128xi32>
  func.call @write(%out, %i) : (memref<128xi32>, tensor<128xi32>) -> ()
  // MISS[out-of-bounds]: minui => minsi
  %j = arith.minui %x, %t127 : tensor<128xi32>
  func.call @write(%out, %j) : (memref<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

kernel.func @select_a_fallback(%in: memref<128xi32>, %out: memref<128xi32>) {
  %t0 = arith.constant dense<0> : tensor<128xi32>
  %t128 = arith.constant dense<128> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  // MISS[out-of-bounds]: ult => slt
  %valid = arith.cmpi ult, %x, %t128 : tensor<128xi32>
  // MISS[out-of-bounds]: %x, %t0 => %t0, %x
  %i = arith.select %valid, %x, %t0 : tensor<128xi1>, tensor<128xi32>
  func.call @write(%out, %i) : (memref<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

kernel.func @bits(%in: memref<128xi32>, %out: memref<128xi32>) {
  %t24 = arith.constant dense<24> : tensor<128xi32>
  %t25 = arith.constant dense<25> : tensor<128xi32>
  %t127 = arith.constant dense<127> : tensor<128xi32>
  %t128 = arith.constant dense<128> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  // MISS[out-of-bounds]: %t127 => %t128
  %low = arith.andi %x, %t127 : tensor<128xi32>
  // MISS[out-of-bounds]: shrui => shrsi
  // MISS[out-of-bounds]: %t25 => %t24
  %high = arith.shrui %x, %t25 : tensor<128xi32>
  // MISS[out-of-bounds]: xori => addi
  %mixed = arith.xori %low, %high : tensor<128xi32>
  func.call @write(%out, %mixed) : (memref<128xi32>, tensor<128xi32>) -> ()
  // MISS[out-of-bounds]: remui => remsi
  %hashed = arith.remui %x, %t128 : tensor<128xi32>
  func.call @write(%out, %hashed) : (memref<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// x % 0 is x.
kernel.func @remainder_by_data(%in: memref<128xi32>, %out: memref<128xi32>) {
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %t7 = arith.constant dense<7> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  %small = arith.andi %x, %t7 : tensor<128xi32>
  // MISS[out-of-bounds]: ori => andi
  %divisor = arith.ori %small, %t1 : tensor<128xi32>
  %i = arith.remui %x, %divisor : tensor<128xi32>
  func.call @write(%out, %i) : (memref<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

kernel.func @a_byte_indexes_a_table(%byte: i8, %table: memref<256xi32>) {
  // MISS[out-of-bounds]: extui => extsi
  %i = arith.extui %byte : i8 to i32
  %p = kernel.global_ptr %table[%i] : memref<256xi32>[i32]
  kernel.store %p, %i : !kernel.ptr<i32, global>
  kernel.return
}

// Data may wrap, whatever the flags claim.
kernel.func @a_sum_of_data_is_tested_after_it_wraps(%in: memref<128xi32>, %out: memref<128xi32>) {
  %t0 = arith.constant dense<0> : tensor<128xi32>
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %t128 = arith.constant dense<128> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  %i = arith.addi %x, %t1 overflow<nsw> : tensor<128xi32>
  // MISS[out-of-bounds]: %i => %x
  %above = arith.cmpi sge, %i, %t0 : tensor<128xi32>
  %below = arith.cmpi slt, %i, %t128 : tensor<128xi32>
  // MISS[out-of-bounds]: andi => ori
  %live = arith.andi %above, %below : tensor<128xi1>
  %p = kernel.global_ptr %out[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %i mask %live : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

kernel.func @compaction(%in: memref<128xi32>, %out: memref<128xi32>) {
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %t3 = arith.constant dense<3> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  // MISS[out-of-bounds]: %t1 => %t3
  %keep = arith.andi %x, %t1 : tensor<128xi32>
  // MISS[out-of-bounds]: {exclusive} =>
  %slot = kernel.scan add %keep axis 0 {exclusive} : tensor<128xi32>
  func.call @write(%out, %slot) : (memref<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

kernel.func @compaction_by_an_inclusive_scan(%in: memref<128xi32>, %out: memref<128xi32>) {
  %t0 = arith.constant dense<0> : tensor<128xi32>
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  %keep = arith.cmpi sgt, %x, %t0 : tensor<128xi32>
  %ones = arith.extui %keep : tensor<128xi1> to tensor<128xi32>
  %count = kernel.scan add %ones axis 0 : tensor<128xi32>
  %slot = arith.subi %count, %t1 : tensor<128xi32>
  %p = kernel.global_ptr %out[%slot] : memref<128xi32>[tensor<128xi32>]
  // MISS[out-of-bounds]: mask %keep =>
  kernel.store %p, %x mask %keep : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

kernel.func @bounded_append(%counter: memref<1xi32>, %out: memref<?xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %p = kernel.global_ptr %counter[%c0] : memref<1xi32>[i32]
  %slot = kernel.atomic add %p, %c1 : !kernel.ptr<i32, global>
  %room = kernel.dim %out, 0 : memref<?xi32> -> i32
  // MISS[out-of-bounds]: ult => slt
  %fits = arith.cmpi ult, %slot, %room : i32
  %q = kernel.global_ptr %out[%slot] : memref<?xi32>[i32]
  kernel.store %q, %slot mask %fits : !kernel.ptr<i32, global>
  kernel.return
}

kernel.func @a_reduction_keeps_its_range(%in: memref<128xi32>, %out: memref<128xi32>) {
  %t127 = arith.constant dense<127> : tensor<128xi32>
  %x = func.call @read(%in) : (memref<128xi32>) -> tensor<128xi32>
  %low = arith.andi %x, %t127 : tensor<128xi32>
  // MISS[out-of-bounds]: max => add
  %most = kernel.reduce max %low axis 0 : tensor<128xi32> -> i32
  %i = kernel.splat %most : tensor<128xi32>
  func.call @write(%out, %i) : (memref<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}
