// The rules of descriptor accesses, and of the ops that they become.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

func.func private @an_origin_of_another_rank(%x: memref<?x?xf32>, %n: i32) {
  // expected-error @below {{must have the buffer's rank, which is 2}}
  %box = kernel.descriptor_load %x[%n] : memref<?x?xf32> -> tensor<8x16xf32>
  return
}

// -----

func.func private @a_box_of_another_type(%x: memref<?xf32>, %n: i32, %box: tensor<64xi32>) {
  // expected-error @below {{must hold the buffer's element type}}
  kernel.descriptor_store %x[%n], %box : memref<?xf32>, tensor<64xi32>
  return
}

// -----

kernel.func @a_box_that_the_hardware_lacks(%x: memref<?xf32>) {
  // expected-error @below {{TMA cannot move such boxes}}
  %map = sched.tensor_map %x tile [512] box [512] swizzle 0 : memref<?xf32>
  kernel.return
}

// -----

kernel.func @a_ring_of_words() {
  %ring = kernel.local_alloc : !kernel.smem<2xi32>
  // expected-error @below {{a ring is a local_alloc of 1 to 32 i64s}}
  sched.ring_init %ring : !kernel.smem<2xi32>
  kernel.return
}

// -----

kernel.func @slots_too_small_for_their_tiles(%x: memref<?xf32>, %n: i32, %runs: i1) {
  %map = sched.tensor_map %x tile [64] box [64] swizzle 0 : memref<?xf32>
  %ring = kernel.local_alloc : !kernel.smem<2xi64>
  %slots = kernel.local_alloc : !kernel.smem<64xf32>
  sched.ring_init %ring : !kernel.smem<2xi64>
  // expected-error @below {{needs slots of 256 bytes}}
  sched.tma_load %ring, %slots from %map[%n] if %runs : !kernel.smem<2xi64>, !kernel.smem<64xf32>
  kernel.return
}

// -----

kernel.func @a_store_from_half_a_tile(%x: memref<?xf32>, %n: i32) {
  %map = sched.tensor_map %x tile [64] box [64] swizzle 0 : memref<?xf32>
  %tile = kernel.local_alloc : !kernel.smem<32xf32>
  // expected-error @below {{takes a local_alloc of 256 bytes}}
  sched.tma_store %tile to %map[%n] : !kernel.smem<32xf32>
  kernel.return
}
