// Barriers around global memory, atomics and unordered stores.
// RUN: kernel-opt %s --kernel-schedule | FileCheck %s --implicit-check-not=kernel.barrier --implicit-check-not=sched.warp_barrier

func.func private @forwards(%x: memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>> {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %x[%lane] : memref<128xi32>[tensor<128xi32>]
  return %p : tensor<128x!kernel.ptr<i32, global>>
}

func.func private @backwards(%x: memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>> {
  %t127 = arith.constant dense<127> : tensor<128xi32>
  %lane = kernel.iota : tensor<128xi32>
  %i = arith.subi %t127, %lane : tensor<128xi32>
  %p = kernel.global_ptr %x[%i] : memref<128xi32>[tensor<128xi32>]
  return %p : tensor<128x!kernel.ptr<i32, global>>
}

// CHECK-LABEL: @arguments_do_not_overlap
kernel.func @arguments_do_not_overlap(%in: memref<128xi32>, %out: memref<128xi32>) {
  %p = func.call @forwards(%in) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  %q = func.call @backwards(%out) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  %x = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  kernel.store %q, %x : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @unless_they_may_alias
// CHECK: kernel.load
// CHECK: kernel.barrier {placed}
// CHECK: kernel.store
kernel.func @unless_they_may_alias(%in: memref<128xi32>, %out: memref<128xi32>) attributes {may_alias} {
  %p = func.call @forwards(%in) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  %q = func.call @forwards(%out) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  %x = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  kernel.store %q, %x : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @different_rows_are_disjoint
kernel.func @different_rows_are_disjoint(%x: memref<?x128xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %t127 = arith.constant dense<127> : tensor<128xi32>
  %rows = kernel.dim %x, 0 : memref<?x128xi32> -> i32
  %lane = kernel.iota : tensor<128xi32>
  scf.for %row = %c0 to %rows step %c1 : i32 {
    %turn = kernel.splat %row : tensor<128xi32>
    %turned = arith.addi %lane, %turn : tensor<128xi32>
    %i = arith.andi %turned, %t127 : tensor<128xi32>
    %p = kernel.global_ptr %x[%row, %i] : memref<?x128xi32>[i32, tensor<128xi32>]
    kernel.store %p, %lane : tensor<128x!kernel.ptr<i32, global>>
  }
  kernel.return
}

// CHECK-LABEL: @relaxed_atomics_of_one_kind_interleave
// CHECK-COUNT-2: kernel.atomic add
// CHECK: kernel.barrier {placed}
// CHECK: kernel.atomic max
kernel.func @relaxed_atomics_of_one_kind_interleave(%x: memref<128xi32>) {
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %p = func.call @forwards(%x) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  %q = func.call @backwards(%x) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  %a = kernel.atomic add %p, %t1 : tensor<128x!kernel.ptr<i32, global>>
  %b = kernel.atomic add %q, %t1 : tensor<128x!kernel.ptr<i32, global>>
  %c = kernel.atomic max %p, %t1 : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @unordered_stores_interleave_only_with_each_other
// CHECK-COUNT-2: kernel.store {{.*}}unordered
// CHECK: kernel.barrier {placed}
// CHECK: kernel.store
kernel.func @unordered_stores_interleave_only_with_each_other(%x: memref<128xi32>) {
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %p = func.call @forwards(%x) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  %q = func.call @backwards(%x) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  kernel.store %p, %t1 {unordered} : tensor<128x!kernel.ptr<i32, global>>
  kernel.store %q, %t1 {unordered} : tensor<128x!kernel.ptr<i32, global>>
  kernel.store %p, %t1 : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_release_waits_for_the_whole_block
// CHECK: kernel.store
// CHECK: kernel.barrier {placed}
// CHECK: kernel.atomic
kernel.func @a_release_waits_for_the_whole_block(%x: memref<128xi32>, %flag: memref<1xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %p = func.call @forwards(%x) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  kernel.store %p, %t1 : tensor<128x!kernel.ptr<i32, global>>
  %f = kernel.global_ptr %flag[%c0] : memref<1xi32>[i32]
  %old = kernel.atomic exchange %f, %c1 ordering release : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @the_whole_block_waits_for_an_acquire
// CHECK: kernel.atomic
// CHECK: kernel.barrier {placed}
// CHECK: kernel.load
kernel.func @the_whole_block_waits_for_an_acquire(%x: memref<128xi32>, %flag: memref<1xi32>) {
  %c0 = arith.constant 0 : i32
  %f = kernel.global_ptr %flag[%c0] : memref<1xi32>[i32]
  %old = kernel.atomic add %f, %c0 ordering acquire : !kernel.ptr<i32, global>
  %p = func.call @forwards(%x) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  %data = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  kernel.print "data", %data : tensor<128xi32>
  kernel.return
}

// CHECK-LABEL: @a_relaxed_atomic_orders_nothing
kernel.func @a_relaxed_atomic_orders_nothing(%x: memref<128xi32>, %flag: memref<1xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %t1 = arith.constant dense<1> : tensor<128xi32>
  %p = func.call @forwards(%x) : (memref<128xi32>) -> tensor<128x!kernel.ptr<i32, global>>
  kernel.store %p, %t1 : tensor<128x!kernel.ptr<i32, global>>
  %f = kernel.global_ptr %flag[%c0] : memref<1xi32>[i32]
  %old = kernel.atomic exchange %f, %c1 : !kernel.ptr<i32, global>
  kernel.return
}
