// RUN: kernel-opt %s --kernel-check-initialization | FileCheck %s --implicit-check-not=zero_fill

func.func private @show(%s: !kernel.smem<128xi32>, %i: tensor<128xi32>) {
  %p = kernel.local_ptr %s[%i] : !kernel.smem<128xi32>[tensor<128xi32>]
  %x = kernel.load %p : tensor<128x!kernel.ptr<i32, shared>>
  kernel.print "x", %x : tensor<128xi32>
  return
}

// CHECK-LABEL: @written_whole
kernel.func @written_whole(%n: i32) {
  %t127 = arith.constant dense<127> : tensor<128xi32>
  %t128 = arith.constant dense<128> : tensor<128xi32>
  %lane = kernel.iota : tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  %p = kernel.local_ptr %s[%lane] : !kernel.smem<128xi32>[tensor<128xi32>]
  // MISS[uninitialized-read]: %t128 => %t127
  %live = arith.cmpi slt, %lane, %t128 : tensor<128xi32>
  // MISS[uninitialized-read]: =>
  kernel.store %p, %lane mask %live : tensor<128x!kernel.ptr<i32, shared>>
  %backwards = arith.subi %t127, %lane : tensor<128xi32>
  func.call @show(%s, %backwards) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @read_only_as_far_as_written
kernel.func @read_only_as_far_as_written(%n: i32) {
  %lane = kernel.iota : tensor<128xi32>
  %ns = kernel.splat %n : tensor<128xi32>
  %live = arith.cmpi slt, %lane, %ns : tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  %p = kernel.local_ptr %s[%lane] : !kernel.smem<128xi32>[tensor<128xi32>]
  kernel.store %p, %lane mask %live : tensor<128x!kernel.ptr<i32, shared>>
  // MISS[uninitialized-read]: mask %live =>
  %x = kernel.load %p mask %live : tensor<128x!kernel.ptr<i32, shared>>
  kernel.print "x", %x : tensor<128xi32>
  kernel.return
}

// CHECK-LABEL: @written_by_a_loop
kernel.func @written_by_a_loop() {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c127 = arith.constant 127 : i32
  %c128 = arith.constant 128 : i32
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  // MISS[uninitialized-read]: %c128 => %c127
  // MISS[uninitialized-read]: %c1 : => %c2 :
  scf.for %k = %c0 to %c128 step %c1 : i32 {
    %p = kernel.local_ptr %s[%k] : !kernel.smem<128xi32>[i32]
    kernel.store %p, %k : !kernel.ptr<i32, shared>
  }
  %lane = kernel.iota : tensor<128xi32>
  func.call @show(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @written_in_both_arms
kernel.func @written_in_both_arms(%flag: i1) {
  %t0 = arith.constant dense<0> : tensor<128xi32>
  %lane = kernel.iota : tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  %p = kernel.local_ptr %s[%lane] : !kernel.smem<128xi32>[tensor<128xi32>]
  scf.if %flag {
    kernel.store %p, %lane : tensor<128x!kernel.ptr<i32, shared>>
  } else {
    // MISS[uninitialized-read]: =>
    kernel.store %p, %t0 : tensor<128x!kernel.ptr<i32, shared>>
  }
  func.call @show(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  kernel.return
}

// CHECK-LABEL: @an_atomic_reads_too
kernel.func @an_atomic_reads_too() {
  %lane = kernel.iota : tensor<128xi32>
  %s = kernel.local_alloc : !kernel.smem<128xi32>
  %p = kernel.local_ptr %s[%lane] : !kernel.smem<128xi32>[tensor<128xi32>]
  // MISS[uninitialized-read]: =>
  kernel.store %p, %lane : tensor<128x!kernel.ptr<i32, shared>>
  %old = kernel.atomic add %p, %lane : tensor<128x!kernel.ptr<i32, shared>>
  kernel.print "old", %old : tensor<128xi32>
  kernel.return
}

// CHECK-LABEL: @written_through_a_view_of_bytes
kernel.func @written_through_a_view_of_bytes() {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %s = kernel.local_alloc : !kernel.smem<64xi32>
  // MISS[uninitialized-read]: %c0 => %c4
  %bytes = kernel.view %s[%c0 : i32] : !kernel.smem<64xi32> -> !kernel.smem<128xi8>
  %lane = kernel.iota : tensor<128xi8>
  %p = kernel.local_ptr %bytes[%lane] : !kernel.smem<128xi8>[tensor<128xi8>]
  kernel.store %p, %lane : tensor<128x!kernel.ptr<i8, shared>>
  %i = kernel.iota : tensor<32xi32>
  %q = kernel.local_ptr %s[%i] : !kernel.smem<64xi32>[tensor<32xi32>]
  %x = kernel.load %q : tensor<32x!kernel.ptr<i32, shared>>
  kernel.print "x", %x : tensor<32xi32>
  kernel.return
}

// CHECK-LABEL: @each_instance_of_a_scattered_buffer_is_cleared
// CHECK: scf.for
// CHECK: kernel.store {{.*}}zero_fill
// CHECK: kernel.store
kernel.func @each_instance_of_a_scattered_buffer_is_cleared(%ids: memref<128xi32>, %trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %t127 = arith.constant dense<127> : tensor<128xi32>
  %lane = kernel.iota : tensor<128xi32>
  %from = kernel.global_ptr %ids[%lane] : memref<128xi32>[tensor<128xi32>]
  scf.for %k = %c0 to %trips step %c1 : i32 {
    %s = kernel.local_alloc : !kernel.smem<128xi32>
    %id = kernel.load %from : tensor<128x!kernel.ptr<i32, global>>
    %i = arith.andi %id, %t127 : tensor<128xi32>
    %p = kernel.local_ptr %s[%i] : !kernel.smem<128xi32>[tensor<128xi32>]
    kernel.store %p, %lane : tensor<128x!kernel.ptr<i32, shared>>
    func.call @show(%s, %lane) : (!kernel.smem<128xi32>, tensor<128xi32>) -> ()
  }
  kernel.return
}
