// RUN: kernel-opt %s --kernel-simplify | FileCheck %s

// CHECK-LABEL: @repeats_merge_and_unused_values_go
// CHECK-NEXT: %[[SUM:.*]] = arith.addi %a, %b
// CHECK-NEXT: kernel.print "first", %[[SUM]]
// CHECK-NEXT: kernel.print "second", %[[SUM]]
kernel.func @repeats_merge_and_unused_values_go(%a: i32, %b: i32) {
  %first = arith.addi %a, %b : i32
  %second = arith.addi %a, %b : i32
  %unused = arith.muli %a, %b : i32
  kernel.print "first", %first : i32
  kernel.print "second", %second : i32
  kernel.return
}

// CHECK-LABEL: @a_quotient_by_itself_may_be_zero
// CHECK: arith.divsi %a, %a
kernel.func @a_quotient_by_itself_may_be_zero(%a: i32) {
  %quotient = arith.divsi %a, %a : i32
  kernel.print "quotient", %quotient : i32
  kernel.return
}

// CHECK-LABEL: @a_product_may_have_wrapped_before_it_is_divided
// CHECK: arith.muli
// CHECK: arith.divsi
kernel.func @a_product_may_have_wrapped_before_it_is_divided(%a: i32, %b: i32) {
  %product = arith.muli %a, %b overflow<nsw> : i32
  %quotient = arith.divsi %product, %b : i32
  kernel.print "quotient", %quotient : i32
  kernel.return
}

// CHECK-LABEL: @a_branch_stays_a_branch
// CHECK: scf.if
// CHECK-NOT: arith.select
kernel.func @a_branch_stays_a_branch(%flag: i1, %a: i32, %b: i32) {
  %chosen = scf.if %flag -> i32 {
    scf.yield %a : i32
  } else {
    scf.yield %b : i32
  }
  kernel.print "chosen", %chosen : i32
  kernel.return
}

// CHECK-LABEL: @loads_do_not_merge_across_a_store
// CHECK: kernel.load
// CHECK: kernel.store
// CHECK: kernel.load
kernel.func @loads_do_not_merge_across_a_store(%x: memref<?xi32>, %i: i32, %j: i32) {
  %p = kernel.global_ptr %x[%i] : memref<?xi32>[i32]
  %q = kernel.global_ptr %x[%j] : memref<?xi32>[i32]
  %before = kernel.load %p : !kernel.ptr<i32, global>
  kernel.store %q, %before : !kernel.ptr<i32, global>
  %after = kernel.load %p : !kernel.ptr<i32, global>
  kernel.print "after", %after : i32
  kernel.return
}

// A guard tests the narrow entries, and its access uses the wide ones.
// CHECK-LABEL: @a_table_stays_related_to_its_widening
// CHECK: arith.extsi
kernel.func @a_table_stays_related_to_its_widening() {
  %narrow = arith.constant dense<[3, 5]> : tensor<2xi32>
  %wide = arith.extsi %narrow : tensor<2xi32> to tensor<2xi64>
  kernel.print "wide", %wide : tensor<2xi64>
  kernel.return
}
