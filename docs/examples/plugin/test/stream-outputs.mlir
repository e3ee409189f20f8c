// The pass by its flag, and by its hook.
// RUN: kernel-opt %plugin %s --kernel-normalize --stream-outputs | FileCheck %s
// RUN: kernel-opt %plugin %s --kernel-schedule | FileCheck %s

// CHECK-LABEL: @an_output_is_streamed
// CHECK: kernel.store {{.*}} cache streaming
kernel.func @an_output_is_streamed(%out: memref<128xi32>) {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %out[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %i : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_hint_of_the_author_stays
// CHECK: kernel.store {{.*}} cache evict_last
kernel.func @a_hint_of_the_author_stays(%out: memref<128xi32>) {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %out[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %i cache evict_last : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @what_is_also_read_is_left
// CHECK-NOT: streaming
kernel.func @what_is_also_read_is_left(%sums: memref<128xi32>) {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %sums[%i] : memref<128xi32>[tensor<128xi32>]
  %old = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  %new = arith.addi %old, %i : tensor<128xi32>
  kernel.store %p, %new : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @arguments_that_may_alias_are_left
// CHECK-NOT: streaming
kernel.func @arguments_that_may_alias_are_left(%out: memref<128xi32>) attributes {may_alias} {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %out[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %i : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}
