// The re-check accepts the compiler's schedule, and objects to each kind of damage.
// RUN: kernel-opt %s --kernel-schedule -o %t
// RUN: kernel-opt %t --kernel-verify-schedule | diff %t -

// RUN: sed '0,/kernel.barrier/{//d}' %t | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=BARRIER
// RUN: tac %t | sed '0,/kernel.barrier/{//d}' | tac | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=BARRIER
// RUN: sed 's/kernel.barrier {placed}/sched.warp_barrier/' %t | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=BARRIER
// BARRIER: error: {{.*}} [missing-barrier]
// BARRIER: note:

// RUN: sed 's/offset = 2048/offset = 2032/' %t | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=OVERLAP
// OVERLAP: error: {{.*}} [overlap]

// RUN: sed 's/kernel.align = 16/kernel.align = 8/' %t | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=VECTOR
// RUN: sed 's/offset = 2048/offset = 2052/' %t | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=VECTOR
// VECTOR: error: {{.*}} [misaligned-vector]

// RUN: not kernel-opt %s --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=SOURCE
// SOURCE: error: {{.*}}has not been scheduled [unsupported]

// `kept` is last read before `passing` is first written, and is live only through the back edge.
kernel.func @two_buffers_in_a_loop(%x: memref<512xi32> {kernel.align = 16}, %trips: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %i = kernel.iota : tensor<512xi32>
  %half = arith.constant dense<256> : tensor<512xi32>
  %j = arith.xori %i, %half : tensor<512xi32>
  %p = kernel.global_ptr %x[%i] : memref<512xi32>[tensor<512xi32>]
  %kept = kernel.local_alloc : !kernel.smem<512xi32>
  %k = kernel.local_ptr %kept[%i] : !kernel.smem<512xi32>[tensor<512xi32>]
  kernel.store %k, %i : tensor<512x!kernel.ptr<i32, shared>>
  scf.for %trip = %c0 to %trips step %c1 : i32 {
    %a = kernel.load %k : tensor<512x!kernel.ptr<i32, shared>>
    %passing = kernel.local_alloc : !kernel.smem<512xi32>
    %to = kernel.local_ptr %passing[%i] : !kernel.smem<512xi32>[tensor<512xi32>]
    kernel.store %to, %a : tensor<512x!kernel.ptr<i32, shared>>
    %from = kernel.local_ptr %passing[%j] : !kernel.smem<512xi32>[tensor<512xi32>]
    %b = kernel.load %from : tensor<512x!kernel.ptr<i32, shared>>
    kernel.store %p, %b : tensor<512x!kernel.ptr<i32, global>>
  }
  kernel.return
}
