// RUN: kernel-opt %s --kernel-schedule | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: kernel-opt %s --kernel-schedule=optimistic | FileCheck %s --check-prefixes=CHECK,WHOLE

!pointers = tensor<1024x!kernel.ptr<i32, global>>

// A vector is tested once only if it cannot straddle the buffer's end.
// CHECK-LABEL: @a_row_from_a_table_keeps_its_vectors
// WHOLE: kernel.require {{.*}} "'x' ends with a whole vector" {{.*}}optimistic
// CHECK-NOT: scf.if
// PLAIN: kernel.store {{.*}} mask {{.*}}mask = interval
// WHOLE: kernel.store {{.*}} mask {{.*}}mask = uniform
// PLAIN: kernel.guard {{.*}} extent %{{[0-9]+}} : tensor
// WHOLE: kernel.guard {{.*}}sched.varying_bits = 1020
// CHECK-NOT: kernel.store
kernel.func @a_row_from_a_table_keeps_its_vectors(%x: memref<?xi32> {kernel.align = 16},
                                                  %rows: memref<1xi32>) {
  %c0 = arith.constant 0 : i32
  %c1024 = arith.constant 1024 : i64
  %entry = kernel.global_ptr %rows[%c0] : memref<1xi32>[i32]
  %id = kernel.load %entry : !kernel.ptr<i32, global>
  %wide = arith.extsi %id : i32 to i64
  %start = arith.muli %wide, %c1024 : i64
  %lane = kernel.iota : tensor<1024xi32>
  %row = kernel.global_ptr %x[%start] : memref<?xi32>[i64]
  %all = kernel.splat %row : !pointers
  %p = kernel.addptr %all, %lane : !pointers, tensor<1024xi32>
  kernel.store %p, %lane {guarded} : !pointers
  kernel.return
}

// CHECK-LABEL: @a_scatter_tests_each_element
// CHECK-NOT: whole vector
// CHECK: kernel.guard {{.*}} extent %{{[0-9]+}} : tensor
kernel.func @a_scatter_tests_each_element(%x: memref<?xi32>, %ids: memref<1024xi32>) {
  %lane = kernel.iota : tensor<1024xi32>
  %at = kernel.global_ptr %ids[%lane] : memref<1024xi32>[tensor<1024xi32>]
  %id = kernel.load %at : !pointers
  %p = kernel.global_ptr %x[%id] : memref<?xi32>[tensor<1024xi32>]
  kernel.store %p, %lane {guarded} : !pointers
  kernel.return
}

// Sixteen neighbours read one entry, so their elements of 'x' are a run.
// CHECK-LABEL: @an_entry_that_neighbours_share_is_loaded_once
// CHECK: kernel.load {{.*}}sched.varying_bits = 1008
// CHECK: kernel.store {{.*}}vector = 4
kernel.func @an_entry_that_neighbours_share_is_loaded_once(
    %x: memref<?xi32> {kernel.align = 16}, %pages: memref<64xi32>) {
  %lane = kernel.iota : tensor<1024xi32>
  %c16 = arith.constant dense<16> : tensor<1024xi32>
  %page = arith.divui %lane, %c16 : tensor<1024xi32>
  %slot = arith.remui %lane, %c16 : tensor<1024xi32>
  %at = kernel.global_ptr %pages[%page] : memref<64xi32>[tensor<1024xi32>]
  %id = kernel.load %at : !pointers
  %start = arith.muli %id, %c16 : tensor<1024xi32>
  %index = arith.addi %start, %slot : tensor<1024xi32>
  %p = kernel.global_ptr %x[%index] : memref<?xi32>[tensor<1024xi32>]
  kernel.store %p, %lane {guarded} : !pointers
  kernel.return
}

// Another block may write an entry between two reads of it.
// CHECK-LABEL: @a_table_that_is_written_is_not_shared
// CHECK-NOT: kernel.load {{.*}}sched.varying_bits
// CHECK: kernel.return
kernel.func @a_table_that_is_written_is_not_shared(%pages: memref<1024xi32>) {
  %lane = kernel.iota : tensor<1024xi32>
  %c16 = arith.constant dense<16> : tensor<1024xi32>
  %page = arith.divui %lane, %c16 : tensor<1024xi32>
  %at = kernel.global_ptr %pages[%page] : memref<1024xi32>[tensor<1024xi32>]
  %id = kernel.load %at : !pointers
  %p = kernel.global_ptr %pages[%lane] : memref<1024xi32>[tensor<1024xi32>]
  kernel.store %p, %id : !pointers
  kernel.return
}
