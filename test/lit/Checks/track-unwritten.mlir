// RUN: kernel-opt %s --kernel-normalize --kernel-track-unwritten=unwritten=0 | FileCheck %s

// CHECK-LABEL: @a_select_chooses_among_taints
// CHECK: kernel.load %[[P:.*]] : !kernel.ptr<i32, global>
// CHECK: kernel.load %[[P]] {check.reads_marks}
// CHECK: %[[KEPT:.*]] = arith.select %keep,
// CHECK: %[[TAINT:.*]] = arith.maxsi
// CHECK: kernel.guard {{.*}} "this store to 'out'" index %{{.*}} {check.reports_use}
// CHECK-NEXT: kernel.store
kernel.func @a_select_chooses_among_taints(%in: memref<i32>, %out: memref<i32>, %keep: i1) {
  %zero = arith.constant 0 : i32
  %p = kernel.global_ptr %in[] : memref<i32>[]
  %x = kernel.load %p : !kernel.ptr<i32, global>
  %y = arith.select %keep, %x, %zero : i32
  %z = arith.addi %x, %y : i32
  %q = kernel.global_ptr %out[] : memref<i32>[]
  kernel.store %q, %z : !kernel.ptr<i32, global>
  kernel.return
}

// CHECK-LABEL: @written_memory_costs_nothing
// CHECK-NOT: check.
// CHECK: kernel.return
kernel.func @written_memory_costs_nothing(%out: memref<i32>, %in: memref<i32>) {
  %p = kernel.global_ptr %in[] : memref<i32>[]
  %x = kernel.load %p {check.reads_marks} : !kernel.ptr<i32, global>
  %q = kernel.global_ptr %out[] : memref<i32>[]
  kernel.store %q, %x : !kernel.ptr<i32, global>
  kernel.return
}
