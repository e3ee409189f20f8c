// RUN: kernel-opt %s --kernel-assign-layouts --mlir-print-local-scope | FileCheck %s --implicit-check-not=convert_layout

// CHECK-LABEL: @a_copy_is_coalesced_and_converts_nothing
// CHECK-SAME: #sched.stage<distributed>
// CHECK: kernel.load {{.*}}registers = [1, 2, 512], lanes = [4, 8, 16, 32, 64], warps = [128, 256]
kernel.func @a_copy_is_coalesced_and_converts_nothing(%in: memref<1024xi32> {kernel.align = 16},
                                                      %out: memref<1024xi32> {kernel.align = 16}) {
  %i = kernel.iota : tensor<1024xi32>
  %p = kernel.global_ptr %in[%i] : memref<1024xi32>[tensor<1024xi32>]
  %x = kernel.load %p : tensor<1024x!kernel.ptr<i32, global>>
  %q = kernel.global_ptr %out[%i] : memref<1024xi32>[tensor<1024xi32>]
  kernel.store %q, %x : tensor<1024x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_small_tile_is_replicated
// CHECK: kernel.store {{.*}}registers = [], lanes = [1, 2, 4, 0, 0], warps = [0, 0]
kernel.func @a_small_tile_is_replicated(%out: memref<8xi32>) {
  %i = kernel.iota : tensor<8xi32>
  %p = kernel.global_ptr %out[%i] : memref<8xi32>[tensor<8xi32>]
  kernel.store %p, %i : tensor<8x!kernel.ptr<i32, global>>
  kernel.return
}

// CHECK-LABEL: @a_transpose_converts_its_data_but_not_its_indices
// CHECK: sched.convert_layout {{.*}}xf32
kernel.func @a_transpose_converts_its_data_but_not_its_indices(%in: memref<4096xf32> {kernel.align = 16},
                                                               %out: memref<4096xf32> {kernel.align = 16}) {
  %i = kernel.iota : tensor<64x64xi32>
  %p = kernel.global_ptr %in[%i] : memref<4096xf32>[tensor<64x64xi32>]
  %x = kernel.load %p : tensor<64x64x!kernel.ptr<f32, global>>
  %y = kernel.transpose %x [1, 0] : tensor<64x64xf32> -> tensor<64x64xf32>
  %q = kernel.global_ptr %out[%i] : memref<4096xf32>[tensor<64x64xi32>]
  kernel.store %q, %y : tensor<64x64x!kernel.ptr<f32, global>>
  kernel.return
}
