// RUN: kernel-opt %s --split-input-file --verify-diagnostics --kernel-normalize | FileCheck %s

// The loop carries an index of bytes, and the load goes through a view.
// CHECK-LABEL: @a_cast_pointer_keeps_its_buffer
// CHECK-SAME: %x: memref<?xi8> {kernel.align = 4
// CHECK: %[[WORDS:.*]] = kernel.view %x[{{.*}} -> memref<?xi32>
// CHECK: scf.for
// CHECK: kernel.assert {{.*}} "the pointer is aligned for i32" fault misaligned
// CHECK: kernel.global_ptr %[[WORDS]]
kernel.func @a_cast_pointer_keeps_its_buffer(%x: memref<?xi8>, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %start = kernel.global_ptr %x[%zero] : memref<?xi8>[i32]
  scf.for %i = %zero to %n step %one iter_args(%p = %start) -> !kernel.ptr<i8, global> : i32 {
    %words = kernel.cast_ptr %p : !kernel.ptr<i8, global> -> !kernel.ptr<i32, global>
    kernel.store %words, %i {guarded} : !kernel.ptr<i32, global>
    %next = kernel.addptr %p, %n : !kernel.ptr<i8, global>, i32
    scf.yield %next : !kernel.ptr<i8, global>
  }
  kernel.return
}

// -----

// CHECK-LABEL: @a_narrower_type_needs_no_check
// CHECK-NOT: the pointer is aligned
// CHECK: kernel.store
kernel.func @a_narrower_type_needs_no_check(%x: memref<?xf32>, %n: i32, %byte: i8) {
  %p = kernel.global_ptr %x[%n] : memref<?xf32>[i32]
  %bytes = kernel.cast_ptr %p : !kernel.ptr<f32, global> -> !kernel.ptr<i8, global>
  kernel.store %bytes, %byte {guarded} : !kernel.ptr<i8, global>
  kernel.return
}

// -----

// CHECK-LABEL: @a_view_at_a_constant_offset_keeps_some_alignment
// CHECK: kernel.view %x[{{.*}} {align = 8 : i64
kernel.func @a_view_at_a_constant_offset_keeps_some_alignment(%x: memref<?xf32> {kernel.align = 16}) {
  %two = arith.constant 2 : i64
  %p = kernel.global_ptr %x[%two] : memref<?xf32>[i64]
  %rows = kernel.view_at %p : !kernel.ptr<f32, global> -> memref<4x4xf32>
  kernel.return
}

// -----

kernel.func @only_a_flat_pointer_is_cast(%x: memref<4x4xf32>, %n: i32) {
  %p = kernel.global_ptr %x[%n, %n] : memref<4x4xf32>[i32, i32]
  // expected-error @below {{needs a flat pointer, but this one may be into 'x'}}
  // expected-note @below {{rank 1 and stride 1}}
  %bytes = kernel.cast_ptr %p : !kernel.ptr<f32, global> -> !kernel.ptr<i8, global>
  kernel.return
}

// -----

kernel.func @shared_memory_has_no_address(%n: i32) {
  %bins = kernel.local_alloc : !kernel.smem<4xi32>
  %p = kernel.local_ptr %bins[%n] : !kernel.smem<4xi32>[i32]
  // expected-error @below {{shared memory has no address}}
  %where = kernel.address %p : !kernel.ptr<i32, shared>
  kernel.return
}

// -----

kernel.func @a_view_is_of_one_buffer(%x: memref<?xf32>, %y: memref<?xf32>, %n: i32, %c: i1) {
  %p = kernel.global_ptr %x[%n] : memref<?xf32>[i32]
  %q = kernel.global_ptr %y[%n] : memref<?xf32>[i32]
  %either = arith.select %c, %p, %q : !kernel.ptr<f32, global>
  // expected-error @below {{a view's source must be one buffer}}
  %rows = kernel.view_at %either : !kernel.ptr<f32, global> -> memref<4x4xf32>
  kernel.return
}

// -----

func.func private @a_cast_keeps_the_space(%p: !kernel.ptr<f32, global>) {
  // expected-error @below {{cannot change the memory space}}
  %q = kernel.cast_ptr %p : !kernel.ptr<f32, global> -> !kernel.ptr<f32, shared>
  return
}

// -----

func.func private @a_concat_doubles_its_axis(%t: tensor<4x4xf32>) {
  // expected-error @below {{as long as both along the axis}}
  %both = kernel.concat %t, %t axis 0 : tensor<4x4xf32> -> tensor<4x8xf32>
  return
}

// -----

func.func private @a_slice_has_an_axis(%t: tensor<4xf32>) {
  // expected-error @below {{has no axis 1}}
  %one = kernel.slice %t axis 1 at 0 : tensor<4xf32> -> f32
  return
}

// -----

func.func private @a_slice_is_inside(%t: tensor<4xf32>) {
  // expected-error @below {{the axis has no position 4}}
  %one = kernel.slice %t axis 0 at 4 : tensor<4xf32> -> f32
  return
}

// -----

func.func private @a_gather_changes_only_its_axis(%t: tensor<4x4xf32>, %i: tensor<2x2xi32>) {
  // expected-error @below {{except along the axis}}
  %picked = kernel.gather %t[%i] axis 0 : tensor<4x4xf32>, tensor<2x2xi32> -> tensor<2x2xf32>
  return
}

// -----

func.func private @a_histogram_counts_in_i32(%i: tensor<4xi32>) {
  // expected-error @below {{a vector of i32}}
  %counts = kernel.histogram %i : tensor<4xi32> -> tensor<4xi64>
  return
}
