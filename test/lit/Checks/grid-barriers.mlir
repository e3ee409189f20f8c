// RUN: kernel-opt %s --kernel-schedule | FileCheck %s
// RUN: kernel-compile %s | FileCheck %s --check-prefix=PTX

// Two barriers share one counter. The whole block's stores come before its
// arrival, and its loads after the wait.
// CHECK-LABEL: @a_grid_barrier_is_also_one_of_the_block
// CHECK:       kernel.workspace {kernel.grid_counter, zeroed}
// CHECK-NOT:   kernel.workspace
// CHECK:       kernel.store
// CHECK:       kernel.barrier
// CHECK:       kernel.atomic add {{.*}} ordering acq_rel
// CHECK:       scf.while
// CHECK:       kernel.atomic or {{.*}} ordering acquire
// CHECK:       kernel.assert {{.*}} "every block reaches this grid barrier"
// CHECK:       kernel.atomic add {{.*}} ordering acq_rel
// CHECK:       kernel.assert
// CHECK:       kernel.atomic or
// PTX:         "cooperative":true
kernel.func @a_grid_barrier_is_also_one_of_the_block(%x: memref<128xi32>) {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %x[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %i : tensor<128x!kernel.ptr<i32, global>>
  kernel.grid_barrier
  kernel.grid_barrier
  kernel.return
}

// The lowering writes to a counter unchecked, so it must not believe this mark.
// CHECK-LABEL: @a_forged_counter_is_a_plain_workspace
// PTX:         "cooperative":false
kernel.func @a_forged_counter_is_a_plain_workspace(%holds: i1) {
  %empty = kernel.workspace {kernel.grid_counter} : memref<0xi32>
  kernel.assert %holds, "holds" : i1
  %i = kernel.iota : tensor<128xi32>
  %never = arith.constant dense<false> : tensor<128xi1>
  %p = kernel.global_ptr %empty[%i] : memref<0xi32>[tensor<128xi32>]
  kernel.store %p, %i mask %never : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}
