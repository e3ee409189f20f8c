// RUN: kernel-opt %s --kernel-pipeline=remarks --verify-diagnostics | FileCheck %s
// RUN: kernel-opt %s --kernel-pipeline=arch=sm_80 | FileCheck %s --check-prefix=AMPERE

// AMPERE-NOT: sched.tensor_map
// AMPERE: TMA is not used: sm_80 has no TMA
// AMPERE-NOT: sched.tensor_map

!matrix = memref<?x64xf32>
!box = tensor<8x64xf32>

// CHECK-LABEL: @a_loop_fills_its_ring_ahead
// CHECK: sched.ring_init %[[RING:.*]] : !kernel.smem<2xi64>
// CHECK-COUNT-2: sched.tma_load %[[RING]]
// CHECK: scf.for
// CHECK: sched.ring_wait %[[RING]]
// CHECK: arith.addf
// CHECK: sched.tma_load %[[RING]]
// CHECK: scf.yield
// CHECK: sched.ring_wait %[[RING]]{{.*}}{all}
// CHECK: sched.tma_store
kernel.func @a_loop_fills_its_ring_ahead(%x: !matrix {kernel.align = 16}, %out: !matrix {kernel.align = 16}, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 8 : i32
  %none = arith.constant dense<0.0> : !box
  %total = scf.for %row = %zero to %n step %step iter_args(%sums = %none) -> !box : i32 {
    %box = kernel.descriptor_load %x[%row, %zero] : !matrix -> !box
    %next = arith.addf %sums, %box : !box
    scf.yield %next : !box
  } {kernel.stages = 2}
  kernel.descriptor_store %out[%zero, %zero], %total : !matrix, !box
  kernel.return
}

// CHECK-LABEL: @a_tile_that_a_loop_repeats_is_staged_once
// CHECK: kernel.store
// CHECK: scf.for
// CHECK-NOT: kernel.store
// CHECK: sched.tma_store {{.*}} cache evict_first {unordered}
kernel.func @a_tile_that_a_loop_repeats_is_staged_once(%out: !matrix {kernel.align = 16}, %value: f32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 8 : i32
  %end = arith.constant 64 : i32
  %box = kernel.splat %value : !box
  scf.for %row = %zero to %end step %step : i32 {
    kernel.descriptor_store %out[%row, %zero], %box cache evict_first {unordered} : !matrix, !box
  }
  kernel.return
}

// CHECK-LABEL: @what_is_not_proved_aligned_is_masked
// CHECK-NOT: sched.tensor_map
// CHECK: kernel.load {{.*}} mask
// CHECK: kernel.store {{.*}} mask
kernel.func @what_is_not_proved_aligned_is_masked(%x: !matrix {kernel.align = 16}, %out: !matrix, %n: i32) {
  %zero = arith.constant 0 : i32
  // expected-remark @below {{the last coordinate of its origin is not proved a multiple of 16 bytes}}
  %box = kernel.descriptor_load %x[%zero, %n] : !matrix -> !box
  // expected-remark @below {{the address of 'out' is not proved}}
  kernel.descriptor_store %out[%zero, %zero], %box : !matrix, !box
  kernel.return
}

// CHECK-LABEL: @a_tensor_that_is_read_and_written_is_masked
// CHECK-NOT: sched.tensor_map
kernel.func @a_tensor_that_is_read_and_written_is_masked(%x: !matrix {kernel.align = 16}, %n: i32) {
  %zero = arith.constant 0 : i32
  // expected-remark @below {{the kernel also writes 'x'}}
  %box = kernel.descriptor_load %x[%n, %zero] : !matrix -> !box
  // expected-remark @below {{the kernel also touches 'x' in another way}}
  kernel.descriptor_store %x[%zero, %zero], %box : !matrix, !box
  kernel.return
}
