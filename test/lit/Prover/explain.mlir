// RUN: kernel-opt %s --kernel-check --kernel-explain -o /dev/null 2>&1 | FileCheck %s
// RUN: kernel-compile %s --kernel-statistics -o /dev/null 2>&1 | FileCheck %s --check-prefix=COUNTS
// RUN: rm -rf %t && kernel-compile %s --dump-smt=%t -o /dev/null && cat %t/*.smt2 | FileCheck %s --check-prefix=SMT
// RUN: not kernel-opt %s --kernel-check --dump-smt=%s/below-a-file 2>&1 | FileCheck %s --check-prefix=BAD

// COUNTS: {{[1-9][0-9]*}} answers-by-simplex
// SMT: ; unsat, by the simplex method
// SMT: (declare-fun |{{[0-9]}} out.shape[0]| () Int)
// SMT: (check-sat)
// BAD: error: cannot write the queries
kernel.func @fill(%out: memref<?xi32>, %n: i32) {
  %size = kernel.dim %out, 0 : memref<?xi32> -> i32
  %fits = arith.cmpi sle, %n, %size : i32
  kernel.require %fits, "n fits"
  %i = kernel.iota : tensor<128xi32>
  %ns = kernel.splat %n : tensor<128xi32>
  %live = arith.cmpi slt, %i, %ns : tensor<128xi32>
  %p = kernel.global_ptr %out[%i] : memref<?xi32>[tensor<128xi32>]
  // CHECK: explain.mlir:[[@LINE+6]]:3: kernel.store
  // CHECK-NEXT: goal: element[0:7] < out.shape[0]
  // CHECK-DAG: fact: element[0:7] < n
  // CHECK-DAG: fact: n <= out.shape[0]
  // CHECK: proved, by the simplex method
  // CHECK: where element[0:7] is in [0, 127]
  kernel.store %p, %i mask %live : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}
