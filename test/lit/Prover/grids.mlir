// Indices that come from the grid, and from products and quotients of extents.
// RUN: kernel-opt %s --kernel-check -o /dev/null

func.func private @touch(%x: memref<?xi32>, %i: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  kernel.store %p, %i : !kernel.ptr<i32, global>
  return
}

func.func private @touch_tile(%x: memref<?xi32>, %i: tensor<128xi32>, %live: tensor<128xi1>) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[tensor<128xi32>]
  kernel.store %p, %i mask %live : tensor<128x!kernel.ptr<i32, global>>
  return
}

kernel.func @masked_tail(%x: memref<?xi32>) {
  %c128 = arith.constant 128 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %block = kernel.program_id x
  %first = arith.muli %block, %c128 : i32
  %firsts = kernel.splat %first : tensor<128xi32>
  %lane = kernel.iota : tensor<128xi32>
  // MISS[out-of-bounds]: addi => subi
  %i = arith.addi %firsts, %lane : tensor<128xi32>
  %ns = kernel.splat %n : tensor<128xi32>
  // MISS[out-of-bounds]: slt => sle
  // MISS[out-of-bounds]: %i => %lane
  // MISS[out-of-bounds]: %i => %firsts
  %live = arith.cmpi slt, %i, %ns : tensor<128xi32>
  func.call @touch_tile(%x, %i, %live) : (memref<?xi32>, tensor<128xi32>, tensor<128xi1>) -> ()
  kernel.return
}

kernel.func @one_element_for_each_block(%x: memref<?xi32>) {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %blocks = kernel.num_programs y
  // MISS[out-of-bounds]: sle => sge
  %fits = arith.cmpi sle, %blocks, %n : i32
  // MISS[out-of-bounds]: =>
  kernel.require %fits, "an element for each block"
  // MISS[out-of-bounds]: y => z
  %block = kernel.program_id y
  func.call @touch(%x, %block) : (memref<?xi32>, i32) -> ()
  kernel.return
}

kernel.func @grid_of_the_rounded_up_quotient(%x: memref<?xi32>) {
  %c128 = arith.constant 128 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %tiles = arith.ceildivsi %n, %c128 : i32
  %blocks = kernel.num_programs x
  // MISS[out-of-bounds]: eq => sge
  %exact = arith.cmpi eq, %blocks, %tiles : i32
  kernel.require %exact, "a block for each tile"
  %block = kernel.program_id x
  // MISS[out-of-bounds]: %block => %blocks
  %first = arith.muli %block, %c128 : i32
  func.call @touch(%x, %first) : (memref<?xi32>, i32) -> ()
  kernel.return
}

kernel.func @one_scale_for_each_group(%scales: memref<?xi32>, %columns: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c31 = arith.constant 31 : i32
  %c32 = arith.constant 32 : i32
  // MISS[out-of-bounds]: addi => subi
  // MISS[out-of-bounds]: %c31 => %c1
  %padded = arith.addi %columns, %c31 : i32
  %groups = arith.divsi %padded, %c32 : i32
  %n = kernel.dim %scales, 0 : memref<?xi32> -> i32
  %fits = arith.cmpi sle, %groups, %n : i32
  kernel.require %fits, "a scale for each group"
  scf.for %c = %c0 to %columns step %c1 : i32 {
    // MISS[out-of-bounds]: %c32 => %c31
    %group = arith.divsi %c, %c32 : i32
    func.call @touch(%scales, %group) : (memref<?xi32>, i32) -> ()
  }
  kernel.return
}

kernel.func @flattened_matrix(%x: memref<?xi32>, %rows: i32, %columns: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %size = arith.muli %rows, %columns : i32
  %fits = arith.cmpi sle, %size, %n : i32
  kernel.require %fits, "the matrix fits"
  scf.for %r = %c0 to %rows step %c1 : i32 {
    scf.for %c = %c0 to %columns step %c1 : i32 {
      // MISS[out-of-bounds]: %columns => %rows
      %row = arith.muli %r, %columns : i32
      // MISS[out-of-bounds]: %c : => %columns :
      %i = arith.addi %row, %c : i32
      func.call @touch(%x, %i) : (memref<?xi32>, i32) -> ()
    }
  }
  kernel.return
}

kernel.func @token_and_slot_of_a_flat_index(%tokens: memref<?xi32>, %slots: memref<?xi32>) {
  %t = kernel.dim %tokens, 0 : memref<?xi32> -> i32
  %k = kernel.dim %slots, 0 : memref<?xi32> -> i32
  %pairs = arith.muli %t, %k : i32
  %i = kernel.program_id x
  // MISS[out-of-bounds]: slt => sle
  %live = arith.cmpi slt, %i, %pairs : i32
  scf.if %live {
    // MISS[out-of-bounds]: %k => %t
    %token = arith.divsi %i, %k : i32
    func.call @touch(%tokens, %token) : (memref<?xi32>, i32) -> ()
    // MISS[out-of-bounds]: %k => %t
    %slot = arith.remsi %i, %k : i32
    func.call @touch(%slots, %slot) : (memref<?xi32>, i32) -> ()
  }
  kernel.return
}

kernel.func @whole_tiles_need_no_mask(%x: memref<?xi32>) {
  %c0 = arith.constant 0 : i32
  %c64 = arith.constant 64 : i32
  %c128 = arith.constant 128 : i32
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  // MISS[out-of-bounds]: %c128 => %c64
  %rest = arith.remsi %n, %c128 : i32
  %whole = arith.cmpi eq, %rest, %c0 : i32
  kernel.require %whole, "n is a multiple of 128"
  %lane = kernel.iota : tensor<128xi32>
  %all = arith.constant dense<true> : tensor<128xi1>
  // MISS[out-of-bounds]: %c128 => %c64
  scf.for %first = %c0 to %n step %c128 : i32 {
    %firsts = kernel.splat %first : tensor<128xi32>
    %i = arith.addi %firsts, %lane : tensor<128xi32>
    func.call @touch_tile(%x, %i, %all) : (memref<?xi32>, tensor<128xi32>, tensor<128xi1>) -> ()
  }
  kernel.return
}

kernel.func @each_dimension_has_its_own_bound(%x: memref<4x32xi32>) {
  %t16 = arith.constant dense<16> : tensor<128xi32>
  %t31 = arith.constant dense<31> : tensor<128xi32>
  %t32 = arith.constant dense<32> : tensor<128xi32>
  %t63 = arith.constant dense<63> : tensor<128xi32>
  %lane = kernel.iota : tensor<128xi32>
  // MISS[out-of-bounds]: %t32 => %t16
  %row = arith.divui %lane, %t32 : tensor<128xi32>
  // MISS[out-of-bounds]: %t31 => %t63
  %column = arith.andi %lane, %t31 : tensor<128xi32>
  // MISS[out-of-bounds]: [%row, %column] => [%column, %row]
  %p = kernel.global_ptr %x[%row, %column] : memref<4x32xi32>[tensor<128xi32>, tensor<128xi32>]
  kernel.store %p, %lane : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

kernel.func @a_mask_follows_its_index_through_a_transpose(%x: memref<?xi32>) {
  %lane = kernel.iota : tensor<16x16xi32>
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %ns = kernel.splat %n : tensor<16x16xi32>
  %live = arith.cmpi slt, %lane, %ns : tensor<16x16xi32>
  %i = kernel.transpose %lane [1, 0] : tensor<16x16xi32> -> tensor<16x16xi32>
  // MISS[out-of-bounds]: [1, 0] => [0, 1]
  %mask = kernel.transpose %live [1, 0] : tensor<16x16xi1> -> tensor<16x16xi1>
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[tensor<16x16xi32>]
  kernel.store %p, %i mask %mask : tensor<16x16x!kernel.ptr<i32, global>>
  kernel.return
}
