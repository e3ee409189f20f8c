// RUN: kernel-opt %s --kernel-stage-dots | FileCheck %s --check-prefixes=CHECK,HOPPER
// RUN: kernel-opt %s --kernel-stage-dots=arch=sm_80 | FileCheck %s --check-prefixes=CHECK,AMPERE

!halves = tensor<64x64xf16>
!sums = tensor<64x64xf32>

// CHECK-LABEL: @a_factor_is_staged_where_it_is_loaded
// CHECK: %[[TILE:.*]] = kernel.load
// CHECK: kernel.store %{{.*}}, %[[TILE]]
// CHECK: scf.for
// CHECK-NOT: kernel.store
// CHECK-NOT: kernel.transpose
// HOPPER-NOT: kernel.load
// HOPPER: %[[STARTED:.*]] = sched.async_dot {{.*}}{transpose_b} : !kernel.smem{{.*}}, !kernel.smem
// HOPPER-NEXT: sched.dot_wait %[[STARTED]] pending 0
// AMPERE: kernel.load
// AMPERE: kernel.dot {{.*}}{transpose_b}
// CHECK-NOT: arith.addf
// CHECK: scf.yield
kernel.func @a_factor_is_staged_where_it_is_loaded(%x: memref<4096xf16>, %out: memref<4096xf32>, %n: i32) {
  %i = kernel.iota : tensor<64x64xi32>
  %p = kernel.global_ptr %x[%i] : memref<4096xf16>[tensor<64x64xi32>]
  %a = kernel.load %p : tensor<64x64x!kernel.ptr<f16, global>>
  %zero = arith.constant dense<0.0> : !sums
  %first = arith.constant 0 : i32
  %step = arith.constant 1 : i32
  %total = scf.for %trip = %first to %n step %step iter_args(%sums = %zero) -> !sums : i32 {
    %b = kernel.transpose %a [1, 0] : !halves -> !halves
    %product = kernel.dot %a, %b, %zero : !halves, !halves -> !sums
    %next = arith.addf %sums, %product : !sums
    scf.yield %next : !sums
  }
  %q = kernel.global_ptr %out[%i] : memref<4096xf32>[tensor<64x64xi32>]
  kernel.store %q, %total : tensor<64x64x!kernel.ptr<f32, global>>
  kernel.return
}

// CHECK-LABEL: @a_computed_a_stays_in_registers
// CHECK: %[[A:.*]] = arith.sitofp
// HOPPER: sched.async_dot %[[A]],
// AMPERE-NOT: local_alloc
// AMPERE: kernel.dot %[[A]], %[[A]],
kernel.func @a_computed_a_stays_in_registers(%out: memref<4096xf32>) {
  %i = kernel.iota : tensor<64x64xi32>
  %a = arith.sitofp %i : tensor<64x64xi32> to !halves
  %zero = arith.constant dense<0.0> : !sums
  %product = kernel.dot %a, %a, %zero : !halves, !halves -> !sums
  %q = kernel.global_ptr %out[%i] : memref<4096xf32>[tensor<64x64xi32>]
  kernel.store %q, %product : tensor<64x64x!kernel.ptr<f32, global>>
  kernel.return
}

// CHECK-LABEL: @exact_singles_take_a_loop
// CHECK: scf.for
// CHECK: math.fma
// CHECK-NOT: dot
kernel.func @exact_singles_take_a_loop(%x: memref<4096xf32>) {
  %i = kernel.iota : tensor<64x64xi32>
  %p = kernel.global_ptr %x[%i] : memref<4096xf32>[tensor<64x64xi32>]
  %a = kernel.load %p : tensor<64x64x!kernel.ptr<f32, global>>
  %product = kernel.dot %a, %a, %a : !sums, !sums -> !sums
  kernel.store %p, %product : tensor<64x64x!kernel.ptr<f32, global>>
  kernel.return
}
