// The rules of buffers and pointers.
// RUN: kernel-opt %s --split-input-file --verify-diagnostics

func.func private @negative_offset() {
  // expected-error @below {{the offset must be from 0 to 2^30}}
  %s = kernel.local_alloc {offset = -16} : !kernel.smem<4xi32>
  return
}

// -----

func.func private @strided_workspace() {
  // expected-error @below {{must be row-major}}
  %w = kernel.workspace : memref<4xi32, strided<[2]>>
  return
}

// -----

func.func private @workspace_without_extent() {
  // expected-error @below {{the result has 1 dynamic extents, but 0 are given}}
  %w = kernel.workspace : memref<?xi32>
  return
}

// -----

func.func private @view_changes_space(%x: memref<?xi32>, %n: i32) {
  // expected-error @below {{cannot change the memory space}}
  %v = kernel.view %x[%n : i32] : memref<?xi32> -> !kernel.smem<4xi32>
  return
}

// -----

func.func private @view_of_strided(%x: memref<?xi32, strided<[2]>>, %n: i32) {
  // expected-error @below {{the source must be row-major}}
  %v = kernel.view %x[%n : i32] : memref<?xi32, strided<[2]>> -> memref<4xi32>
  return
}

// -----

func.func private @view_with_odd_alignment(%x: memref<?xi32>, %n: i32) {
  // expected-error @below {{'align' must be a power of two}}
  %v = kernel.view %x[%n : i32] {align = 6} : memref<?xi32> -> memref<4xi32>
  return
}

// -----

func.func private @view_with_spare_extent(%x: memref<?xi32>, %n: i32) {
  // expected-error @below {{the result has 0 dynamic extents, but 1 are given}}
  %v = kernel.view %x[%n : i32] extents [%n : i32] : memref<?xi32> -> memref<4xi32>
  return
}

// -----

func.func private @view_without_stride(%x: memref<?xi32>, %n: i32) {
  // expected-error @below {{the result has 1 dynamic strides, but 0 are given}}
  %v = kernel.view %x[%n : i32] : memref<?xi32> -> memref<4xi32, strided<[?]>>
  return
}

// -----

func.func private @too_few_indices(%x: memref<4x4xi32>, %n: i32) {
  // expected-error @below {{a buffer of rank 2 takes 2 indices, not 1}}
  %p = kernel.global_ptr %x[%n] : memref<4x4xi32>[i32]
  return
}

// -----

func.func private @indices_of_two_shapes(%x: memref<4x4xi32>, %i: tensor<4x1xi32>, %j: tensor<1x4xi32>) {
  // expected-error @below {{tile indices must have one shape; broadcast them}}
  %p = kernel.global_ptr %x[%i, %j] : memref<4x4xi32>[tensor<4x1xi32>, tensor<1x4xi32>]
  return
}

// -----

func.func private @float_index(%x: memref<?xi32>, %f: f32) {
  // expected-error @below {{an i8 to i64, or a tile of them}}
  %p = kernel.global_ptr %x[%f] : memref<?xi32>[f32]
  return
}

// -----

func.func private @pointer_to_another_type(%x: memref<?xi32>, %n: i32) {
  // expected-error @below {{the result must point to the buffer's elements}}
  %p = "kernel.global_ptr"(%x, %n) : (memref<?xi32>, i32) -> !kernel.ptr<f32, global>
  return
}

// -----

func.func private @tile_from_scalar_indices(%x: memref<?xi32>, %n: i32) {
  // expected-error @below {{scalar indices give one pointer; splat it}}
  %p = "kernel.global_ptr"(%x, %n) : (memref<?xi32>, i32) -> tensor<4x!kernel.ptr<i32, global>>
  return
}

// -----

func.func private @tile_added_to_one_pointer(%p: !kernel.ptr<i32, global>, %i: tensor<4xi32>) {
  // expected-error @below {{splat or broadcast the pointers first}}
  %q = kernel.addptr %p, %i : !kernel.ptr<i32, global>, tensor<4xi32>
  return
}
