// Layout assignment may copy a table. The re-check sees that a mask on one copy
// bounds an index from the other, but only if their entries are the same.
// RUN: kernel-opt %s --kernel-schedule -o %t
// RUN: sed -E '/dense<\[/{p;s/%%cst/%%copy/}; /cmpi/s/%%cst([,) ])/%%copy\1/' %t > %t.copied
// RUN: kernel-opt %t.copied --kernel-verify-schedule | FileCheck %s
// RUN: sed '/%%copy =/s/50/12/' %t.copied | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=OTHER
// CHECK-COUNT-2: arith.constant dense<[9, 2,
// OTHER: error: after scheduling, it is not proved that this load stays inside dimension 0 of 'x'
// The table is too irregular for the prover to write it as a formula.
kernel.func @a_table(%x: memref<?xi32>, %out: memref<32xi32>) attributes {num_warps = 1} {
  %table = arith.constant dense<[9, 2, 40, 7, 1, 33, 8, 5, 21, 0, 13, 6, 50, 3, 17, 4, 0, 37, 13, 50, 26, 2, 39, 15, 52, 28, 4, 41, 17, 54, 30, 6]> : tensor<32xi32>
  %n = kernel.dim %x, 0 : memref<?xi32> -> i32
  %ns = kernel.splat %n : tensor<32xi32>
  %inside = arith.cmpi ult, %table, %ns : tensor<32xi32>
  %entries = kernel.global_ptr %x[%table] : memref<?xi32>[tensor<32xi32>]
  %values = kernel.load %entries mask %inside : tensor<32x!kernel.ptr<i32, global>>
  %i = kernel.iota : tensor<32xi32>
  %to = kernel.global_ptr %out[%i] : memref<32xi32>[tensor<32xi32>]
  kernel.store %to, %values : tensor<32x!kernel.ptr<i32, global>>
  kernel.return
}
