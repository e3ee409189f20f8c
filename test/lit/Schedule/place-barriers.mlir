// Each function has exactly the barriers that its checks name.
// RUN: kernel-opt %s --kernel-schedule | FileCheck %s --implicit-check-not=kernel.barrier --implicit-check-not=sched.warp_barrier

func.func private @put(%s: !kernel.smem<128xi32>, %i: tensor<128xi32>) {
  %p = kernel.local_ptr %s[%i] : !kernel.smem<128xi32>[tensor<128xi32>]
  kernel.store %p, %i : tensor<128x!kernel.ptr<i32, shared>>
  return
}

func.func private @get(%s: !kernel.smem<128xi32>, %i: tensor<128xi32>) {
  %p = kernel.local_ptr %s[%i] : !kernel.smem<128xi32>[tensor<128xi32>]
  %x = kernel.load %p : tensor<128x!kernel.ptr<i32, shared>>
  kernel.print "x", %x : tensor<128xi32>
  return
}

func.func private @flipped(%bits: i32) -> tensor<128xi32> {
  %lane = kernel.iota : tensor<128xi32>
  %flips = kernel.splat %bits : tensor<128xi32>
  %i = arith.xori %lane, %flips : tensor<128xi32>
  return %i : tensor<128xi32>
}

// CHECK-LABEL: @own_elements_need_none
kernel.func @own_elements_need_none() {
  %lane = kernel.iota : tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @get(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @one_serves_two_reads_and_another_precedes_the_next_write
// CHECK: kernel.store
// CHECK: kernel.barrier {placed}
// CHECK-COUNT-2: kernel.load
// CHECK: kernel.barrier {placed}
// CHECK: kernel.store
kernel.func @one_serves_two_reads_and_another_precedes_the_next_write() {
  %c32 = arith.constant 32 : i32
  %c64 = arith.constant 64 : i32
  %lane = kernel.iota : tensor<128xi32>
  %near = func.call @flipped(%c32) : (i32) -> tensor<128xi32>
  %far = func.call @flipped(%c64) : (i32) -> tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @get(%s, %near) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @get(%s, %far) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @one_serves_two_buffers
// CHECK-COUNT-2: kernel.store
// CHECK: kernel.barrier {placed}
// CHECK-COUNT-2: kernel.load
kernel.func @one_serves_two_buffers() {
  %c64 = arith.constant 64 : i32
  %lane = kernel.iota : tensor<128xi32>
  %far = func.call @flipped(%c64) : (i32) -> tensor<128xi32>
  %a = kernel.local_alloc : !kernel.smem<128xi32>
  %b = kernel.local_alloc : !kernel.smem<128xi32>
  func.call @put(%a, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @put(%b, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @get(%a, %far) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @get(%b, %far) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @neighbours_need_only_their_warp
// CHECK: kernel.store
// CHECK: sched.warp_barrier
// CHECK: kernel.load
kernel.func @neighbours_need_only_their_warp() {
  %c1 = arith.constant 1 : i32
  %lane = kernel.iota : tensor<128xi32>
  %neighbour = func.call @flipped(%c1) : (i32) -> tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  func.call @get(%s, %neighbour) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @explicit_ones_serve_and_stay
// CHECK: kernel.store
// CHECK-COUNT-2: kernel.barrier{{$}}
// CHECK: kernel.load
kernel.func @explicit_ones_serve_and_stay() {
  %c64 = arith.constant 64 : i32
  %lane = kernel.iota : tensor<128xi32>
  %far = func.call @flipped(%c64) : (i32) -> tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.barrier
  kernel.barrier
  func.call @get(%s, %far) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @one_in_an_arm_does_not_cover_the_other
// CHECK: scf.if
// CHECK: kernel.barrier{{$}}
// CHECK: kernel.barrier {placed}
// CHECK: kernel.load
kernel.func @one_in_an_arm_does_not_cover_the_other(%flag: i1) {
  %c64 = arith.constant 64 : i32
  %lane = kernel.iota : tensor<128xi32>
  %far = func.call @flipped(%c64) : (i32) -> tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  scf.if %flag {
    kernel.barrier
  }
  func.call @get(%s, %far) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @the_back_edge_needs_one_too
// CHECK: scf.for
// CHECK-COUNT-2: kernel.barrier {placed}
kernel.func @the_back_edge_needs_one_too(%trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %lane = kernel.iota : tensor<128xi32>
  %far = func.call @flipped(%c64) : (i32) -> tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  scf.for %k = %c0 to %trips step %c1 : i32 {
    func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
    func.call @get(%s, %far) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  }
  kernel.return
}

// CHECK-LABEL: @a_loop_that_only_reads_has_its_own_outside
// CHECK: kernel.barrier {placed}
// CHECK: scf.for
kernel.func @a_loop_that_only_reads_has_its_own_outside(%trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %lane = kernel.iota : tensor<128xi32>
  %far = func.call @flipped(%c64) : (i32) -> tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  func.call @put(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  scf.for %k = %c0 to %trips step %c1 : i32 {
    func.call @get(%s, %far) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  }
  kernel.return
}

// CHECK-LABEL: @every_thread_reads_a_scalar_that_one_writes
// CHECK: kernel.load
// CHECK: kernel.barrier {placed}
// CHECK: kernel.store
kernel.func @every_thread_reads_a_scalar_that_one_writes(%x: memref<1xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %p = kernel.global_ptr %x[%c0] : memref<1xi32>[i32]
  %old = kernel.load %p : !kernel.ptr<i32, global>
  %new = arith.addi %old, %c1 : i32
  kernel.store %p, %new : !kernel.ptr<i32, global>
  kernel.return
}
