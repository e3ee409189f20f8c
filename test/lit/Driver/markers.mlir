// No marker gets a view that is too large past the checks.
// RUN: sed 's/MARKER/kernel.normal/' %s | not kernel-opt --kernel-check-bounds 2>&1 | FileCheck %s
// RUN: sed 's/MARKER/sched.stage = #sched.stage<normal>/' %s | not kernel-opt --kernel-check-bounds 2>&1 | FileCheck %s
// RUN: sed 's/MARKER/sched.stage = #sched.stage<selected>/' %s | not kernel-opt --kernel-place-barriers --kernel-lower 2>&1 | FileCheck %s
// RUN: sed 's/MARKER/sched.stage = #sched.stage<scheduled>/' %s | not kernel-opt --kernel-lower 2>&1 | FileCheck %s
// RUN: sed 's/MARKER/kernel.normal, kernel.scheduled/' %s | not kernel-opt --kernel-lower 2>&1 | FileCheck %s
// CHECK: error: {{.*}}the view 'wide' lies inside 'x' [out-of-bounds]

kernel.func @too_wide(%x: memref<4xi32>) attributes {MARKER} {
  %zero = arith.constant 0 : i32
  %far = arith.constant 100 : i32
  %wide = kernel.view %x[%zero : i32] : memref<4xi32> -> memref<128xi32>
  %p = kernel.global_ptr %wide[%far] : memref<128xi32>[i32]
  kernel.store %p, %zero : !kernel.ptr<i32, global>
  kernel.return
}
