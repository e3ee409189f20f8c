// RUN: kernel-opt %s --kernel-check --kernel-simplify | FileCheck %s

!pointers = tensor<1024x!kernel.ptr<i32, global>>

// CHECK-LABEL: @two_corners_decide_for_a_row
kernel.func @two_corners_decide_for_a_row(%x: memref<?xi32>, %start: i64) {
  %lane = kernel.iota : tensor<1024xi32>
  %row = kernel.global_ptr %x[%start] : memref<?xi32>[i64]
  %rows = kernel.splat %row : !pointers
  %p = kernel.addptr %rows, %lane : !pointers, tensor<1024xi32>
  // CHECK: scf.if
  // CHECK-NEXT: kernel.store %{{[0-9]+}}, %{{[0-9]+}} {guarded}
  // CHECK-NEXT: } else {
  // CHECK: kernel.guard
  // CHECK: kernel.store {{.*}} mask
  kernel.store %p, %lane {guarded} : !pointers
  kernel.return
}

// CHECK-LABEL: @a_gather_tests_each_element
kernel.func @a_gather_tests_each_element(%x: memref<?xi32>, %ids: memref<1024xi32>) {
  %lane = kernel.iota : tensor<1024xi32>
  %at = kernel.global_ptr %ids[%lane] : memref<1024xi32>[tensor<1024xi32>]
  %id = kernel.load %at : !pointers
  %p = kernel.global_ptr %x[%id] : memref<?xi32>[tensor<1024xi32>]
  // CHECK-NOT: scf.if
  // CHECK: kernel.guard
  kernel.store %p, %lane {guarded} : !pointers
  kernel.return
}
