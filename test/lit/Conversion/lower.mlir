// RUN: kernel-opt %s --kernel-schedule --kernel-lower | FileCheck %s --check-prefixes=CHECK,LOWER \
// RUN:   --implicit-check-not='{{ (kernel|arith|scf)\.}}'
// RUN: kernel-opt %s --kernel-to-nvvm | FileCheck %s --implicit-check-not='{{ (kernel|arith|scf|ptx)\.}}'
// RUN: not kernel-opt %s --kernel-lower 2>&1 | FileCheck %s --check-prefix=SOURCE
// SOURCE: error: {{.*}}has not been scheduled [unsupported]

// CHECK-LABEL: llvm.func @a_sum_shuffles_and_then_meets_in_shared_memory
// CHECK-SAME: (%{{[a-z0-9]*}}: !llvm.ptr<1>{{[^%]*}}, %{{[a-z0-9]*}}: !llvm.ptr<1>{{[^%]*}}) attributes {{.*}}nvvm.kernel
// LOWER: ptx.load {{.*}}!llvm.ptr<1>
// CHECK: nvvm.shfl.sync bfly
// LOWER: ptx.store {{.*}}!llvm.ptr<3>
// CHECK: nvvm.barrier0
// LOWER: ptx.load {{.*}}!llvm.ptr<3>
// LOWER: ptx.store {{.*}}!llvm.ptr<1>
kernel.func @a_sum_shuffles_and_then_meets_in_shared_memory(%in: memref<128xf32>, %out: memref<1xf32>) {
  %lane = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %in[%lane] : memref<128xf32>[tensor<128xi32>]
  %x = kernel.load %p : tensor<128x!kernel.ptr<f32, global>>
  %sum = kernel.reduce add %x axis 0 : tensor<128xf32> -> f32
  %c0 = arith.constant 0 : i32
  %q = kernel.global_ptr %out[%c0] : memref<1xf32>[i32]
  kernel.store %q, %sum : !kernel.ptr<f32, global>
  kernel.return
}

// CHECK-LABEL: llvm.func @a_failed_assert_claims_the_fault_record
// CHECK: llvm.cmpxchg
// CHECK: llvm.store {{.*}} atomic release
kernel.func @a_failed_assert_claims_the_fault_record(%holds: i1) {
  kernel.assert %holds, "it holds" : i1
  kernel.return
}

// CHECK-LABEL: llvm.func @a_condition_of_many_tests_is_frozen
// CHECK: llvm.freeze {{.*}} : i1
// CHECK-NOT: llvm.freeze
kernel.func @a_condition_of_many_tests_is_frozen(%a: i1, %b: i1, %c: i1, %d: i1, %e: i1, %f: i1, %i: i64) {
  %two = arith.ori %a, %b : i1
  %three = arith.ori %two, %c : i1
  %four = arith.ori %three, %d : i1
  %five = arith.ori %four, %e : i1
  %six = arith.ori %five, %f : i1
  kernel.guard %six, "one of six holds" index %i extent %i : i64
  kernel.guard %five, "one of five holds" index %i extent %i : i64
  kernel.return
}
