// RUN: not kernel-opt %s --split-input-file --kernel-check-bounds -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

kernel.func @the_witness_names_the_element_and_the_index(%x: memref<127xi32>) {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %x[%lane] : memref<127xi32>[tensor<128xi32>]
  // CHECK: :[[#@LINE+2]]:{{.*}} error: {{.*}}dimension 0 of 'x' [out-of-bounds]
  // CHECK: :[[#@LINE+1]]:{{.*}} note: {{.*}}element 127 of the tile writes index 127
  kernel.store %p, %lane : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}

// -----

kernel.func @the_error_names_the_shared_buffer_and_the_dimension(%i: i32) {
  %c0 = arith.constant 0 : i32
  %bins = kernel.local_alloc : !kernel.smem<4x4xi32>
  %p = kernel.local_ptr %bins[%c0, %i] : !kernel.smem<4x4xi32>[i32, i32]
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}dimension 1 of 'bins' [out-of-bounds]
  %old = kernel.atomic add %p, %i : !kernel.ptr<i32, shared>
  kernel.return
}

// -----

kernel.func @an_unused_load_is_checked_too(%x: memref<?xi32>, %i: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[out-of-bounds]
  %value = kernel.load %p : !kernel.ptr<i32, global>
  kernel.return
}

// -----

kernel.func @a_select_that_would_not_prove_it_is_no_speculation(%x: memref<?xi32>, %i: i32) {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %below = arith.cmpi slt, %i, %n : i32
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[out-of-bounds]
  %value = kernel.load %p : !kernel.ptr<i32, global>
  %y = arith.select %below, %value, %i : i32
  kernel.print "y", %y : i32
  kernel.return
}

// -----

kernel.func @a_use_outside_the_select_is_no_speculation(%x: memref<?xi32>, %i: i32) {
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %inside = arith.cmpi ult, %i, %n : i32
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[out-of-bounds]
  %value = kernel.load %p : !kernel.ptr<i32, global>
  %y = arith.select %inside, %value, %i : i32
  %z = arith.addi %y, %value : i32
  kernel.print "z", %z : i32
  kernel.return
}

// -----

kernel.func @every_bad_access_is_reported(%x: memref<?xi32>, %i: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[out-of-bounds]
  %value = kernel.load %p : !kernel.ptr<i32, global>
  %q = kernel.global_ptr %x[%value] : memref<?xi32>[i32]
  // CHECK: :[[#@LINE+1]]:{{.*}} error: {{.*}}[out-of-bounds]
  kernel.store %q, %i : !kernel.ptr<i32, global>
  kernel.return
}
