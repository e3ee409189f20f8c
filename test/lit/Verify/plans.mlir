// What lowering is told to do is decided before the re-check, which objects to a wrong plan.
// RUN: kernel-opt %s --kernel-schedule -o %t
// RUN: FileCheck %s < %t

// RUN: sed 's/{vector = 1/{sched.plan = #sched.plan<instruction = non_coherent>, vector = 1/' %t \
// RUN:   | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=CACHE
// CACHE: error: this load takes the non-coherent path, but 'count' may change during the launch

// RUN: sed 's/instruction = non_coherent/instruction = matrices/' %t \
// RUN:   | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=MATRICES
// MATRICES: error: this 'kernel.load' does not suit ldmatrix or stmatrix

// RUN: sed 's/rings = 1/rings = 0/' %t | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=EXIT
// RUN: sed 's/stores = true/stores = false/' %t | not kernel-opt --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=EXIT
// EXIT: error: where this assert fails, its exit does not wait for just the copies that may be running

// CHECK: kernel.load {{.*}}instruction = non_coherent
// CHECK-NOT: non_coherent
// CHECK: kernel.assert {{.*}}#sched.exit<rings = 1, stores = true>
kernel.func @plans(%x: memref<32x32xf32> {kernel.align = 16}, %out: memref<32x32xf32> {kernel.align = 16},
                   %limit: memref<1xi32>, %count: memref<1xi32>) {
  %zero = arith.constant 0 : i32
  %tile = kernel.descriptor_load %x[%zero, %zero] : memref<32x32xf32> -> tensor<32x32xf32>
  kernel.descriptor_store %out[%zero, %zero], %tile : memref<32x32xf32>, tensor<32x32xf32>
  %p = kernel.global_ptr %limit[%zero] : memref<1xi32>[i32]
  %most = kernel.load %p : !kernel.ptr<i32, global>
  %q = kernel.global_ptr %count[%zero] : memref<1xi32>[i32]
  %seen = kernel.load %q : !kernel.ptr<i32, global>
  %fits = arith.cmpi slt, %seen, %most : i32
  kernel.assert %fits, "there is room" : i1
  kernel.store %q, %most : !kernel.ptr<i32, global>
  kernel.return
}
