// RUN: kernel-opt %s --kernel-pipeline --kernel-order-async | FileCheck %s

!matrix = memref<?x64xf32>
!box = tensor<8x64xf32>

// CHECK-LABEL: @threads_fence_what_tma_reads
// CHECK: kernel.store
// CHECK-NEXT: sched.proxy_fence
// CHECK-NEXT: kernel.barrier {placed}
// CHECK-NEXT: sched.tma_store
// CHECK-NEXT: sched.store_wait {reads}
// CHECK-NEXT: kernel.return
kernel.func @threads_fence_what_tma_reads(%out: !matrix {kernel.align = 16}) {
  %zero = arith.constant 0 : i32
  %box = arith.constant dense<1.0> : !box
  kernel.descriptor_store %out[%zero, %zero], %box : !matrix, !box
  kernel.return
}

// CHECK-LABEL: @only_stores_that_can_meet_wait_for_each_other
// CHECK: sched.tma_store
// CHECK-NOT: sched.store_wait{{$}}
// CHECK: sched.tma_store
// CHECK: sched.store_wait{{$}}
// CHECK: sched.tma_store
kernel.func @only_stores_that_can_meet_wait_for_each_other(%out: !matrix {kernel.align = 16}) {
  %zero = arith.constant 0 : i32
  %apart = arith.constant 8 : i32
  %within = arith.constant 15 : i32
  %box = arith.constant dense<1.0> : !box
  kernel.descriptor_store %out[%zero, %zero], %box : !matrix, !box
  kernel.descriptor_store %out[%apart, %zero], %box : !matrix, !box
  kernel.descriptor_store %out[%within, %zero], %box : !matrix, !box
  kernel.return
}

// CHECK-LABEL: @a_buffer_is_reused_only_once_it_has_been_read
// CHECK: scf.for
// CHECK: sched.store_wait {reads}
// CHECK-NEXT: kernel.barrier {placed}
// CHECK-NEXT: kernel.store
kernel.func @a_buffer_is_reused_only_once_it_has_been_read(%out: memref<?x64xi32> {kernel.align = 16}) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 8 : i32
  %end = arith.constant 64 : i32
  scf.for %row = %zero to %end step %step : i32 {
    %box = kernel.splat %row : tensor<8x64xi32>
    kernel.descriptor_store %out[%row, %zero], %box {unordered} : memref<?x64xi32>, tensor<8x64xi32>
  }
  kernel.return
}
