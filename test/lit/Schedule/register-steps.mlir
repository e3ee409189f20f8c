// RUN: kernel-opt %s --kernel-schedule | FileCheck %s
// RUN: kernel-opt %s --kernel-schedule | sed 's/steps = .512, 1024/steps = [512, 2048/' \
// RUN:   | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=DAMAGED

!pointers = tensor<512x!kernel.ptr<i32, global>>

// CHECK-LABEL: @one_address_serves_every_register
kernel.func @one_address_serves_every_register(%x: memref<512xi32>) {
  %lane = kernel.iota : tensor<512xi32>
  %p = kernel.global_ptr %x[%lane] : memref<512xi32>[tensor<512xi32>]
  // CHECK: kernel.store {{.*}}steps = [512, 1024]
  // DAMAGED: not proved 2048 bytes apart [misaligned-vector]
  kernel.store %p, %lane : !pointers
  kernel.return
}

// CHECK-LABEL: @an_index_that_may_wrap_has_no_steps
kernel.func @an_index_that_may_wrap_has_no_steps(%x: memref<512xi32>, %shift: i32) {
  %lane = kernel.iota : tensor<512xi32>
  %shifts = kernel.splat %shift : tensor<512xi32>
  %i = arith.addi %lane, %shifts : tensor<512xi32>
  %size = arith.constant dense<512> : tensor<512xi32>
  %live = arith.cmpi ult, %i, %size : tensor<512xi32>
  %p = kernel.global_ptr %x[%i] : memref<512xi32>[tensor<512xi32>]
  // CHECK-NOT: steps =
  kernel.store %p, %lane mask %live : !pointers
  kernel.return
}
