// The pipeliner fetches boxes ahead under a flag. One that is never fetched need not be aligned.
// RUN: kernel-opt %s --kernel-schedule -o %t
// RUN: FileCheck %s < %t
// CHECK: sched.tma_load

// RUN: sed -E 's/^( *)(%%[0-9]+) = arith.cmpi slt, %%c1_i32, %%c0_i32/\1\2 = arith.cmpi sgt, %%c1_i32, %%c0_i32/' %t \
// RUN:   | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=RUNS
// RUNS: error: after scheduling, it is not proved that TMA's rows of 'x' are aligned to 16 bytes
kernel.func @skipped(%x: memref<64x32xf16> {kernel.align = 16}, %out: memref<1024xf16>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %four = arith.constant 4 : i32
  %last = scf.for %i = %one to %zero step %two iter_args(%column = %two) -> i32 : i32 {
    %origin = arith.muli %column, %four : i32
    %box = kernel.descriptor_load %x[%zero, %origin] : memref<64x32xf16> -> tensor<64x16xf16>
    %every = kernel.iota : tensor<64x16xi32>
    %to = kernel.global_ptr %out[%every] : memref<1024xf16>[tensor<64x16xi32>]
    kernel.store %to, %box : tensor<64x16x!kernel.ptr<f16, global>>
    %next = arith.addi %column, %one : i32
    scf.yield %next : i32
  } {kernel.stages = 4}
  kernel.return
}
