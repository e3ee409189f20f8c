// RUN: not kernel-opt %s --kernel-check-bounds
// RUN: kernel-opt %s --kernel-check-bounds=unproved=guard | FileCheck %s --check-prefixes=CHECK,GUARD
// RUN: kernel-opt %s --kernel-check-bounds='unproved=guard optimistic' | FileCheck %s --check-prefixes=CHECK,OPTIMISTIC

// CHECK-LABEL: @a_launch_can_settle_an_affine_index
// GUARD: kernel.guard
// OPTIMISTIC: kernel.require {{.*}} {kernel.derived, optimistic}
// OPTIMISTIC-NOT: kernel.guard
kernel.func @a_launch_can_settle_an_affine_index(%x: memref<?xi32>) {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %x[%lane] : memref<?xi32>[tensor<128xi32>]
  kernel.store %p, %lane : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @no_launch_can_settle_data
// CHECK-NOT: optimistic
// CHECK: kernel.guard
kernel.func @no_launch_can_settle_data(%ids: memref<128xi32>, %x: memref<?xi32>) {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %ids[%lane] : memref<128xi32>[tensor<128xi32>]
  %i = kernel.load %p : tensor<128x!kernel.ptr<i32, global>>
  %q = kernel.global_ptr %x[%i] : memref<?xi32>[tensor<128xi32>]
  kernel.store %q, %lane : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_launch_can_settle_a_view_of_its_own_values
// GUARD: kernel.assert {{.*}}"the view 'some' lies inside 'x'"
// OPTIMISTIC: kernel.require {{.*}}"the view 'some' lies inside 'x'" {optimistic}
// CHECK: kernel.assert {{.*}}"the view 'own' lies inside 'x'"
kernel.func @a_launch_can_settle_a_view_of_its_own_values(%x: memref<?xi32>, %n: i32) {
  %block = kernel.program_id x
  %some = kernel.view %x[%n : i32] : memref<?xi32> -> memref<4xi32>
  %own = kernel.view %x[%block : i32] : memref<?xi32> -> memref<4xi32>
  kernel.return
}
